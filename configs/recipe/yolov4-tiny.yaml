# @package _global_
# Tiny YOLOv4, with the schedule of its later cfg.
defaults:
  - yolov4
  - _self_
  - override /augment: yolov4-tiny
  - override /multiscale: none

weights: yolov4-tiny.conv.29
recipe:
  lr: 0.00261
  momentum: 0.9
  subdivisions: 1
  max_batches: 2000200
  steps: [1600000, 1800000]
