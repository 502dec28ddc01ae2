# @package _global_
# YOLOv8, large and extra large.
defaults:
  - yolov8
  - _self_
  - override /augment: yolov8-l
