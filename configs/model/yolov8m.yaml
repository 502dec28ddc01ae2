# @package _global_
# Anchor-free, with C2f blocks and task-aligned assignment; medium.
defaults: [yolov8n, _self_]

scale: {depth: 0.67, width: 0.75, max_channels: 768}
paper: yolov8m
