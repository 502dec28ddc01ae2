# YOLOv2's loss with an objectness target of 1.
defaults: [yolov2, _self_]
terms:
  obj: {target: one}
