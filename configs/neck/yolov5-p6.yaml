# YOLOv5's PAN over four levels.
defaults: [yolov5, _self_]
widths: [256, 512, 768, 1024]
