# @package _global_
# YOLOv7 for edge devices, with LeakyReLU.
defaults:
  - override /backbone: elan-tiny
  - override /neck: yolov7-tiny
  - override /head: yolov7-tiny
  - override /objective: yolov7-tiny

paper: yolov7-tiny
