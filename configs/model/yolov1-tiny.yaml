# @package _global_
# Fast YOLO as released: a grid of cells from one fully connected layer.
defaults:
  - override /backbone: darknet
  - override /neck: yolov1-tiny
  - override /head: yolov1-tiny
  - override /objective: yolov1

imgsz: 448
num_classes: 20
paper: yolov1-tiny
