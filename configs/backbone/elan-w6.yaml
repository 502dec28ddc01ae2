# YOLOv7's ELAN, down to stride 64.
defaults: [elan, _self_]
stem: 64k3
space_to_depth: true
widths: [128, 256, 512, 768, 1024]
hidden: [64, 128, 256, 384, 512]
down: stride
