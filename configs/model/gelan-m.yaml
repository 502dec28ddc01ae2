# @package _global_
# YOLOv9's network, trained without an auxiliary branch; medium.
defaults:
  - override /backbone: gelan-m
  - override /neck: gelan-m
  - override /head: yolov9
  - override /objective: yolov9

paper: gelan
