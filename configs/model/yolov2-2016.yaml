# @package _global_
# YOLOv2 as in the paper.
defaults:
  - override /backbone: darknet19
  - override /neck: yolov2-2016
  - override /head: yolov2-2016
  - override /objective: yolov2-2016

imgsz: 416
paper: yolov2-2016
