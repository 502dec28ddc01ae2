# @package _global_
# YOLOv7, deeper and wider.
defaults:
  - yolov7
  - _self_
  - override /backbone: elan-x
  - override /neck: yolov7-x
