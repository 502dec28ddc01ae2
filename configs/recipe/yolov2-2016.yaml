# @package _global_
# YOLOv2 on COCO at the time of the paper.
defaults: [yolov2-voc-2016, _self_]

recipe:
  max_batches: 120000
  steps: [100, 80000, 100000]
