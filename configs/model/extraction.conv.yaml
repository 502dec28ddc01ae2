# @package _global_
# That classifier as in the paper, without batch norm.
defaults:
  - override /backbone: extraction-plain
  - override /neck: none
  - override /head: classifier-2015
  - override /objective: classifier

imgsz: 224
num_classes: 1000
paper: extraction
