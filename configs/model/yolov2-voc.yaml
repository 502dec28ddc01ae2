# @package _global_
# YOLOv2 as released for Pascal VOC.
defaults:
  - override /backbone: darknet19
  - override /neck: yolov2
  - override /head: yolov2-voc
  - override /objective: yolov2

imgsz: 416
num_classes: 20
paper: yolov2-voc
