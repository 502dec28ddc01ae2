# Task-aligned assignment with varifocal and SIoU losses.
defaults: [yolov6-direct, _self_]
terms:
  box: {overlap: siou}
