# @package _global_
# Ultralytics' YOLOv5 with YOLOv8's head and loss; large.
defaults:
  - yolov5l
  - _self_
  - override /head: yolov8
  - override /objective: yolov8

paper: yolov8
