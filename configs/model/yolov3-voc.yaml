# @package _global_
# YOLOv3 for Pascal VOC.
defaults:
  - yolov3
  - _self_
  - override /objective: yolov3-voc

num_classes: 20
paper: yolov3-voc
