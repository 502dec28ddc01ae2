# Cross-entropy with label smoothing, as for YOLOv4's classifier.
defaults: [classifier, _self_]
terms:
  cls: {smoothing: 0.1}
