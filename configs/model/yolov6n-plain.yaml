# @package _global_
# YOLOv6 as it is deployed, with no training aid; nano.
defaults:
  - yolov6n
  - _self_
  - override /head: yolov6-direct
  - override /auxiliary@aux: none
  - override /objective: yolov6-direct-n
