# @package _global_
# YOLOv8, nano and small.
defaults:
  - yolov5n
  - _self_
  - override /augment: yolov8
  - override /protocol: yolov8

recipe:
  epochs: 500
  batch: 16
