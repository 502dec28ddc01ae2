# @package _global_
# GELAN trained with PGI's reversible branch; medium.
defaults:
  - gelan-m
  - _self_
  - override /auxiliary@aux: reversible

paper: yolov9
