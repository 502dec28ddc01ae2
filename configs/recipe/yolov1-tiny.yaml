# @package _global_
# Fast YOLO as released.
defaults:
  - yolov1
  - _self_
  - override /augment: yolov1-tiny

weights: darknet.conv.weights
recipe:
  steps: [200, 400, 600, 800, 20000, 30000]
  scales: [2.5, 2, 2, 2, 0.1, 0.1]
