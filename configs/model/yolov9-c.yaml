# @package _global_
# GELAN trained with PGI's reversible branch; compact.
defaults:
  - gelan-c
  - _self_
  - override /auxiliary@aux: reversible

paper: yolov9
