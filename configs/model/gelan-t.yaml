# @package _global_
# YOLOv9's network, trained without an auxiliary branch; tiny.
defaults:
  - override /backbone: gelan-t
  - override /neck: gelan-t
  - override /head: yolov9-t
  - override /objective: yolov9

paper: gelan
