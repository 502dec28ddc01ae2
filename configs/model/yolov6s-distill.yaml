# @package _global_
# YOLOv6's second stage, a student of teacher=; small.
defaults:
  - yolov6s
  - _self_
  - override /head: yolov6-direct
  - override /auxiliary@aux: bins
  - override /objective: yolov6-distill-s
