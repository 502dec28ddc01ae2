# @package _global_
# C3 blocks, and several anchors and cells for each object; small.
defaults:
  - override /backbone: c3
  - override /neck: yolov5
  - override /head: yolov5
  - override /objective: yolov5

scale: {depth: 0.33, width: 0.5}
paper: yolov5s
