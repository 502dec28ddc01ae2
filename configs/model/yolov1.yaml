# @package _global_
# YOLO as released: batch norm, a locally connected layer and three boxes per cell.
defaults:
  - override /backbone: extraction
  - override /neck: yolov1
  - override /head: yolov1
  - override /objective: yolov1

imgsz: 448
num_classes: 20
paper: yolov1
