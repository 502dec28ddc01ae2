# @package _global_
# GELAN, every size.
defaults: [yolov9, _self_]

recipe:
  batch: 32
