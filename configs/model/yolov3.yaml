# @package _global_
# A residual backbone, and anchors on three levels of a feature pyramid.
defaults:
  - override /backbone: darknet53
  - override /neck: yolov3
  - override /head: yolov3
  - override /objective: yolov3

imgsz: 416
paper: yolov3
