# @package _global_
# YOLOv3 on COCO.
defaults:
  - yolov2
  - _self_
  - override /multiscale: yolov2

weights: darknet53.conv.74
recipe:
  subdivisions: 16
