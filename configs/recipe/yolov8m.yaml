# @package _global_
# YOLOv8, medium.
defaults:
  - yolov8
  - _self_
  - override /augment: yolov8-m
