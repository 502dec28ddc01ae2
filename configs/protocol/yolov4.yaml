# Stretched, with the thresholds of the YOLOv4 release.
defaults: [yolov1, _self_]
iou: 0.45
