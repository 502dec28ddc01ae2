# @package _global_
# Fine-tuning Darknet-19 at 448.
defaults:
  - darknet19
  - _self_
  - override /augment: darknet19_448

weights: darknet19
recipe:
  lr: 0.001
  subdivisions: 4
  max_batches: 100000
  burn_in: 0
