# @package _global_
# YOLOv5 with a fourth level, for large images; small.
defaults:
  - yolov5s
  - _self_
  - override /backbone: c3-p6
  - override /neck: yolov5-p6
  - override /head: yolov5-p6

imgsz: 1280
