# YOLOv7's ELAN, tiny.
defaults: [elan, _self_]
stem: 32k3/2
widths: [64, 128, 256, 512]
hidden: [32, 64, 128, 256]
depth: 2
step: 1
down: pool
act: leaky
