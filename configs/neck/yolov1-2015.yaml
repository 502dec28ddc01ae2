# YOLOv1's neck without batch norm.
defaults: [yolov1, _self_]
batch_norm: false
