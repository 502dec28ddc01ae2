# @package _global_
# YOLOv2 as in the paper, for Pascal VOC.
defaults:
  - override /backbone: darknet19
  - override /neck: yolov2-2016
  - override /head: yolov2-voc-2016
  - override /objective: yolov2-2016

imgsz: 416
num_classes: 20
paper: yolov2-voc-2016
