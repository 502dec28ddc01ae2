# @package _global_
# YOLOv3 with spatial pyramid pooling.
defaults:
  - yolov3
  - _self_
  - override /neck: yolov3-spp

imgsz: 608
paper: yolov3-spp
