# The second stage for the nano size, with SIoU.
defaults: [yolov6-distill-s, _self_]
terms:
  box: {overlap: siou}
