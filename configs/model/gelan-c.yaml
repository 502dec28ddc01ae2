# @package _global_
# YOLOv9's network, trained without an auxiliary branch; compact.
defaults:
  - override /backbone: gelan-c
  - override /neck: gelan-c
  - override /head: yolov9
  - override /objective: yolov9

paper: gelan
