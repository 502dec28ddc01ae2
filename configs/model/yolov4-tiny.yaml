# @package _global_
# Light CSP blocks under YOLOv3-tiny's neck.
defaults:
  - override /backbone: cspdarknet-tiny
  - override /neck: yolov3-tiny
  - override /head: yolov4-tiny
  - override /objective: yolov4-tiny

imgsz: 416
paper: yolov4-tiny
