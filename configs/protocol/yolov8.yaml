# Rectangular batches, resized bilinearly.
defaults: [yolov9, _self_]
resample: bilinear
