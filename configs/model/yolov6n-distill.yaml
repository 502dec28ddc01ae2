# @package _global_
# YOLOv6's second stage, a student of teacher=; nano.
defaults:
  - yolov6n
  - _self_
  - override /head: yolov6-direct
  - override /auxiliary@aux: bins
  - override /objective: yolov6-distill-n
