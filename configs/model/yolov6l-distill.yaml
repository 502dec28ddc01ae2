# @package _global_
# YOLOv6's second stage, a student of teacher=; large.
defaults:
  - yolov6l
  - _self_
  - override /auxiliary@aux: none
  - override /objective: yolov6-distill-l

paper: yolov6l-distill
