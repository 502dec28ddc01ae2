# @package _global_
# Fast YOLO as in the paper.
defaults: [yolov1-2015, _self_]

recipe:
  lr: 0.0001
  steps: [20, 40, 60, 80, 20000, 30000]
  scales: [5, 5, 2, 2, 0.1, 0.1]
