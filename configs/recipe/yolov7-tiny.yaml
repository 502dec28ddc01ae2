# @package _global_
# YOLOv7, tiny.
defaults:
  - yolov7
  - _self_
  - override /augment: yolov7-tiny

recipe:
  final_lr: 0.01
