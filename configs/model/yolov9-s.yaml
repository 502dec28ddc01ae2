# @package _global_
# GELAN trained with PGI's multi-level branch; small.
defaults:
  - gelan-s
  - _self_
  - override /auxiliary@aux: multi-level

paper: yolov9
