# YOLOv7's loss with the gains of the tiny size.
defaults: [yolov7, _self_]
terms:
  obj: {gain: 1.0}
  cls: {gain: 0.5}
