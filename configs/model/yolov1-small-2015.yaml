# @package _global_
# The paper's YOLO with a third of the parameters.
defaults:
  - yolov1-2015
  - _self_
  - override /head: yolov1-small-2015
