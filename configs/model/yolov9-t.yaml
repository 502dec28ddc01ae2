# @package _global_
# GELAN trained with PGI's multi-level branch; tiny.
defaults:
  - gelan-t
  - _self_
  - override /auxiliary@aux: multi-level

paper: yolov9
