# @package _global_
# Layer aggregation, implicit vectors and optimal-transport assignment.
defaults:
  - override /backbone: elan
  - override /neck: yolov7
  - override /head: yolov7
  - override /objective: yolov7

paper: yolov7
