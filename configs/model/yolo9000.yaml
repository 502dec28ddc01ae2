# @package _global_
# A tree of classes, learned from boxes and from labelled images together.
defaults:
  - override /backbone: darknet19
  - override /neck: none
  - override /head: yolo9000
  - override /objective: yolo9000

imgsz: 416
num_classes: 9418
paper: yolo9000
