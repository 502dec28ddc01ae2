# @package _global_
# Fast YOLO as in the paper.
defaults:
  - override /backbone: darknet-2015
  - override /neck: yolov1-tiny-2015
  - override /head: yolov1-tiny-2015
  - override /objective: yolov1

imgsz: 448
num_classes: 20
paper: yolov1-tiny-2015
