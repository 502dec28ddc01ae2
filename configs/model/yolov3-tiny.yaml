# @package _global_
# Anchors on two levels of a feature pyramid.
defaults:
  - override /backbone: darknet-stride32
  - override /neck: yolov3-tiny
  - override /head: yolov3-tiny
  - override /objective: yolov3

imgsz: 416
paper: yolov3-tiny
