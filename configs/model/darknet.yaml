# @package _global_
# The classifier that the tiny models start from.
defaults:
  - override /backbone: darknet
  - override /neck: none
  - override /head: classifier
  - override /objective: classifier

imgsz: 256
num_classes: 1000
paper: darknet19
