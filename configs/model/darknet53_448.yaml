# @package _global_
# Darknet-53, fine-tuned at the resolution of detection.
defaults: [darknet53, _self_]

imgsz: 448
paper: darknet53_448
