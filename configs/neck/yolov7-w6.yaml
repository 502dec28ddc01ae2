# YOLOv7's PAN over four levels.
defaults: [yolov7, _self_]
widths: [128, 256, 384, 512]
down: stride
outlet: conv
