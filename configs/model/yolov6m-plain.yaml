# @package _global_
# YOLOv6 as it is deployed, with no training aid; medium.
defaults:
  - yolov6m
  - _self_
  - override /auxiliary@aux: none
