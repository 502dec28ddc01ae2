# @package _global_
# YOLOv9, every size.
defaults:
  - yolov8
  - _self_
  - override /augment: yolov9
  - override /protocol: yolov9

sync_bn: true
