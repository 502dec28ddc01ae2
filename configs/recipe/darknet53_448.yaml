# @package _global_
# Fine-tuning Darknet-53 at 448.
defaults:
  - darknet19_448
  - _self_
  - override /augment: darknet53_448

weights: darknet53
recipe:
  subdivisions: 8
