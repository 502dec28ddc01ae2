# @package _global_
# C3 blocks, and several anchors and cells for each object; large.
defaults:
  - override /backbone: c3
  - override /neck: yolov5
  - override /head: yolov5
  - override /objective: yolov5-m

scale: {depth: 1.0, width: 1.0}
paper: yolov5l
