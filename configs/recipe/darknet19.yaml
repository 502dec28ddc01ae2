# @package _global_
# The classifiers Darknet Reference and Darknet-19.
defaults:
  - extraction
  - _self_
  - override /augment: darknet19

recipe:
  max_batches: 800000
  burn_in: 1000
  init: normal
  subdivisions: 2
