# @package _global_
# Ultralytics' YOLOv9: GELAN with YOLOv8's head and loss; small.
defaults:
  - gelan-s
  - _self_
  - override /head: yolov8
  - override /objective: yolov8

paper: yolov8
