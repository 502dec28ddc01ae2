# @package _global_
# Anchors from k-means, batch norm and a passthrough; as released.
defaults:
  - override /backbone: darknet19
  - override /neck: yolov2
  - override /head: yolov2
  - override /objective: yolov2

imgsz: 608
paper: yolov2
