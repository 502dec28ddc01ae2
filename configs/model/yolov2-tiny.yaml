# @package _global_
# Five anchors on one level of a small backbone.
defaults:
  - override /backbone: darknet-stride32
  - override /neck: yolov2-tiny
  - override /head: yolov2
  - override /objective: yolov2-tiny

imgsz: 416
paper: yolov2-tiny
