# YOLOv7's ELAN, tiny, with SiLU.
defaults: [elan-tiny, _self_]
act: silu
