# @package _global_
# Tiny YOLOv3.
defaults: [yolov3, _self_]

weights: darknet.conv.weights
recipe:
  subdivisions: 2
