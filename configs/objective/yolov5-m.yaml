# YOLOv5's loss with the gains of the sizes from m up.
defaults: [yolov5, _self_]
terms:
  obj: {gain: 0.7}
  cls: {gain: 0.3}
