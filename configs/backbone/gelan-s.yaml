# YOLOv9's GELAN, small.
defaults: [gelan-t, _self_]
entries: [32, 64, 128, 192, 256]
widths: [64, 128, 192, 256]
hidden: [64, 128, 192, 256]
