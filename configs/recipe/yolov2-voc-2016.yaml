# @package _global_
# YOLOv2 on VOC at the time of the paper.
defaults:
  - yolov1
  - _self_
  - override /augment: yolov2-2016
  - override /protocol: yolov2-2016
  - override /multiscale: yolov2

weights: darknet19_448.conv.23
recipe:
  lr: 0.0001
  max_batches: 45000
  steps: [100, 25000, 35000]
  scales: [10, 0.1, 0.1]
