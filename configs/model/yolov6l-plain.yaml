# @package _global_
# YOLOv6 as it is deployed, with no training aid; large.
defaults:
  - yolov6l
  - _self_
  - override /auxiliary@aux: none
