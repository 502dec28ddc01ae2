# @package _global_
# YOLOv7 for large images, with a coarse-to-fine auxiliary head.
defaults:
  - override /backbone: elan-w6
  - override /neck: yolov7-w6
  - override /head: yolov7-w6
  - override /auxiliary@aux: top-down
  - override /objective: yolov7-aux

imgsz: 1280
paper: yolov7-w6
