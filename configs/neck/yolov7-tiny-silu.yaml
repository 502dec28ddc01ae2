# YOLOv7's PAN, tiny, with SiLU.
defaults: [yolov7-tiny, _self_]
act: silu
