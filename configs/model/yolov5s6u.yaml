# @package _global_
# Ultralytics' four-level YOLOv5 with YOLOv8's head and loss; small.
defaults:
  - yolov5s6
  - _self_
  - override /head: yolov8
  - override /objective: yolov8

paper: yolov8
