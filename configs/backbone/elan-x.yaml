# YOLOv7's ELAN, deeper and wider.
defaults: [elan, _self_]
stem: 40k3 80k3/2 80k3
widths: [320, 640, 1280, 1280]
depth: 6
