# @package _global_
# Tiny YOLOv2 on COCO.
defaults:
  - yolov2
  - _self_
  - override /augment: yolov2-tiny
  - override /multiscale: yolov2

weights: darknet.conv.weights
recipe:
  subdivisions: 2
