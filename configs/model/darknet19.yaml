# @package _global_
# YOLOv2's classifier.
defaults:
  - override /backbone: darknet19
  - override /neck: none
  - override /head: classifier-19
  - override /objective: classifier

imgsz: 256
num_classes: 1000
paper: darknet19
