# YOLOv4's loss with one anchor for each object.
defaults: [yolov4, _self_]
assigner: {extra_iou: 1.0}
terms:
  box: {max_delta: null, average: false}
