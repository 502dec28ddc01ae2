# YOLOv9's GELAN, medium.
defaults: [gelan-t, _self_]
entries: [32, 64, 240, 360, 480]
widths: [128, 240, 360, 480]
hidden: [128, 240, 360, 480]
repeats: [1, 1, 1, 1]
