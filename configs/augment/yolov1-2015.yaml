# The paper's edge jitter, with no change of hue.
defaults: [yolov1, _self_]
hue: 0.0
min_side: 0.01
