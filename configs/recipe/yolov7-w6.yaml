# @package _global_
# YOLOv7 at 1280.
defaults: [yolov7, _self_]

recipe:
  batch: 16
  final_lr: 0.2
