# @package _global_
# Tiny YOLOv2 on VOC.
defaults: [yolov2-tiny, _self_]

recipe:
  lr: 0.0001
  max_batches: 40200
  burn_in: 0
  steps: [100, 20000, 30000]
  scales: [10, 0.1, 0.1]
