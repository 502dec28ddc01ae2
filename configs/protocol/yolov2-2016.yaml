# Stretched, with the thresholds of the YOLOv2 paper.
defaults: [yolov1, _self_]
score: 0.005
iou: 0.45
