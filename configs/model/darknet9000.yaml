# @package _global_
# YOLO9000's classifier.
defaults: [darknet19_448, _self_]

num_classes: 9418
