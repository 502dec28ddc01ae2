# @package _global_
# YOLO9000 at the time of the paper.
defaults:
  - yolov2-voc-2016
  - _self_
  - override /augment: yolo9000

recipe:
  lr: 0.00001
  max_batches: 242200
  steps: [500, 200000, 240000]
