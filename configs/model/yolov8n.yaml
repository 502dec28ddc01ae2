# @package _global_
# Anchor-free, with C2f blocks and task-aligned assignment; nano.
defaults:
  - override /backbone: c2f
  - override /neck: yolov8
  - override /head: yolov8
  - override /objective: yolov8

scale: {depth: 0.33, width: 0.25}
paper: yolov8
