# @package _global_
# YOLOv4's classifier.
defaults:
  - override /backbone: cspdarknet53
  - override /neck: none
  - override /head: classifier
  - override /objective: classifier-smoothed

imgsz: 256
num_classes: 1000
paper: csdarknet53-omega
