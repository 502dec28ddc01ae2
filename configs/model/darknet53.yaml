# @package _global_
# YOLOv3's classifier.
defaults:
  - override /backbone: darknet53
  - override /neck: none
  - override /head: classifier
  - override /objective: classifier

imgsz: 256
num_classes: 1000
paper: darknet53
