# @package _global_
# YOLOv7-tiny with SiLU, to which the published AP of 38.7 belongs.
defaults:
  - yolov7-tiny
  - _self_
  - override /backbone: elan-tiny-silu
  - override /neck: yolov7-tiny-silu
