# YOLOv7's PAN, deeper and wider.
defaults: [yolov7, _self_]
widths: [160, 320, 640]
hidden: 0.8
inner: 0.8
depth: 6
step: 2
outlet: conv
