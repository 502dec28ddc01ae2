# @package _global_
# YOLOv6 as it is deployed, with no training aid; small.
defaults:
  - yolov6s
  - _self_
  - override /head: yolov6-direct
  - override /auxiliary@aux: none
  - override /objective: yolov6-direct
