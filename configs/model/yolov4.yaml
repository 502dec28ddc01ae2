# @package _global_
# CSP, Mish, a PAN, mosaic and CIoU.
defaults:
  - override /backbone: cspdarknet53
  - override /neck: yolov4
  - override /head: yolov4
  - override /objective: yolov4

imgsz: 608
paper: yolov4
