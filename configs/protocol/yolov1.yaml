# Stretched to the square, as Darknet resizes.
defaults: [standard, _self_]
canvas: stretch
fill: 128
resample: corners
iou: 0.5
limit: 30000
