# Rectangular batches (v5, v7).
defaults: [standard, _self_]
canvas: rectangular
iou: 0.65
limit: 300
