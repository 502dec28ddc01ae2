# @package _global_
# YOLOv6's second stage, a student of teacher=; medium.
defaults:
  - yolov6m
  - _self_
  - override /auxiliary@aux: none
  - override /objective: yolov6-distill-m
