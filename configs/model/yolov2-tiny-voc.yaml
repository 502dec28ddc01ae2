# @package _global_
# Tiny YOLOv2 for Pascal VOC.
defaults:
  - override /backbone: darknet-stride32
  - override /neck: yolov2-tiny-voc
  - override /head: yolov2-voc-2016
  - override /objective: yolov2

imgsz: 416
num_classes: 20
paper: yolov2-tiny-voc
