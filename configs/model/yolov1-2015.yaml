# @package _global_
# YOLO as in the paper: a grid of cells from two fully connected layers.
defaults:
  - override /backbone: extraction-2015
  - override /neck: yolov1-2015
  - override /head: yolov1-2015
  - override /objective: yolov1

imgsz: 448
num_classes: 20
paper: yolov1-2015
