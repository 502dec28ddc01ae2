# @package _global_
# Either stage of YOLOv6, medium, and the first of large.
defaults:
  - yolov6s
  - _self_
  - override /augment: yolov6-m
  - override /protocol: yolov6
