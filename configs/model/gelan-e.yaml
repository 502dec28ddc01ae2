# @package _global_
# YOLOv9's network, trained without an auxiliary branch; extended.
defaults:
  - override /backbone: gelan-e
  - override /neck: gelan-e
  - override /head: yolov9
  - override /objective: yolov9

paper: gelan
