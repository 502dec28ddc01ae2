# @package _global_
# C3 blocks, and several anchors and cells for each object; medium.
defaults:
  - override /backbone: c3
  - override /neck: yolov5
  - override /head: yolov5
  - override /objective: yolov5-m

scale: {depth: 0.67, width: 0.75}
paper: yolov5m
