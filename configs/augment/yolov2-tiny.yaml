# Placement with less distortion.
defaults: [yolov2, _self_]
jitter: 0.2
