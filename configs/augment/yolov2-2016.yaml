# Edge jitter that keeps smaller boxes.
defaults: [yolov1, _self_]
min_side: 0.001
