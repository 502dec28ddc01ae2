# @package _global_
# Anchor-free, with C2f blocks and task-aligned assignment; small.
defaults: [yolov8n, _self_]

scale: {depth: 0.33, width: 0.5}
