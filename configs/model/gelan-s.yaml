# @package _global_
# YOLOv9's network, trained without an auxiliary branch; small.
defaults:
  - override /backbone: gelan-s
  - override /neck: gelan-s
  - override /head: yolov9
  - override /objective: yolov9

paper: gelan
