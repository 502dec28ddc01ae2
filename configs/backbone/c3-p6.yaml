# YOLOv5's, with a sixth stage at stride 64.
defaults: [c3, _self_]
widths: [64, 128, 256, 512, 768, 1024]
repeats: [3, 6, 9, 3, 3]
