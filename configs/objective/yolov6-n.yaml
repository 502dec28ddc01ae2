# YOLOv6's first stage with SIoU, as in the nano size.
defaults: [yolov6, _self_]
terms:
  box: {overlap: siou}
