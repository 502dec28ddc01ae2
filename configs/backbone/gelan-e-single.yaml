# One of GELAN-e's two backbones.
defaults: [gelan-c, _self_]
entries: [64, 128, 256, 512, 1024]
widths: [256, 512, 1024, 1024]
repeats: [2, 2, 2, 2]
