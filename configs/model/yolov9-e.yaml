# @package _global_
# GELAN trained with PGI's multi-level branch; extended.
defaults:
  - gelan-e
  - _self_
  - override /auxiliary@aux: multi-level-first

paper: yolov9
