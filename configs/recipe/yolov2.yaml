# @package _global_
# YOLOv2 as released for COCO.
defaults:
  - yolov2-voc
  - _self_
  - override /multiscale: yolov2-608

recipe:
  max_batches: 500200
  steps: [400000, 450000]
