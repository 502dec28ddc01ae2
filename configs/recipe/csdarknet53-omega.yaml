# @package _global_
# YOLOv4's classifier.
defaults:
  - darknet19
  - _self_
  - override /augment: csdarknet53-omega

recipe:
  max_batches: 1200000
  init: uniform
  subdivisions: 4
