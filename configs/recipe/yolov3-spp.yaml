# @package _global_
# YOLOv3 on COCO, for a model whose size is 608.
defaults:
  - yolov3
  - _self_
  - override /multiscale: yolov2-608
