# YOLOv7's PAN, tiny.
defaults: [yolov7, _self_]
widths: [64, 128, 256]
hidden: 0.5
depth: 2
top: tiny
down: stride
outlet: conv
act: leaky
