# @package _global_
# Darknet-19, fine-tuned at the resolution of detection.
defaults: [darknet19, _self_]

imgsz: 448
paper: darknet19_448
