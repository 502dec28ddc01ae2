# Darknet Reference as in the YOLOv1 paper: no batch norm, and input in -1..1.
defaults: [darknet, _self_]
batch_norm: false
signed_input: true
