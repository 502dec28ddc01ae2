# Self-distillation with more weight on the teacher's classes.
defaults: [yolov6-distill-m, _self_]
terms:
  cls_distill: {gain: 2.0}
