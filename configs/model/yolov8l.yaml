# @package _global_
# Anchor-free, with C2f blocks and task-aligned assignment; large.
defaults: [yolov8n, _self_]

scale: {depth: 1.0, width: 1.0, max_channels: 512}
paper: yolov8l
