# @package _global_
# The classifier that YOLOv1 starts from.
defaults:
  - override /backbone: extraction
  - override /neck: none
  - override /head: classifier-extraction
  - override /objective: classifier

imgsz: 224
num_classes: 1000
paper: extraction
