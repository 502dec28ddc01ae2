# Edge jitter, and a mosaic of four corners for half of the images.
defaults: [yolov1, _self_]
jitter: 0.3
fill: mean
min_side: 0.0
mosaic: 0.5
