# @package _global_
# YOLOv3 on VOC.
defaults: [yolov3, _self_]

recipe:
  max_batches: 50200
  steps: [40000, 45000]
