format: 1
data: data
weights: null
resume: null
out: run
epochs: 3
batch: 4
seed: 0
freeze: []
metric: coco
max_detections: 100
val_every: 1
save_minutes: 10
device: auto
devices: null
sync_bn: false
precision: auto
workers: null
cache_gb: null
teacher: null
tree: null
class_map: null
class_data: null
class_ratio: 4.0
imgsz: 64
num_classes: 3
paper: yolov3-tiny
scale: {depth: 1.0, width: 1.0, max_channels: 1024}
backbone: {_target_: yolozoo.models.backbones.plain.PlainBackbone, layers: 4k3 MP
    4k3 MP 4k3 MP 4k3, batch_norm: true}
neck:
  _target_: yolozoo.models.necks.darknet.TinyFPN
  widths: [2, 2]
head:
  _target_: yolozoo.models.heads.anchor.AnchorHead
  anchors:
  - - [14.0, 12.1]
    - [15.8, 15.8]
    - [17.7, 17.7]
  - - [19.9, 19.9]
    - [24.1, 23.4]
    - [29.9, 27.2]
  spare: []
aux: {}
objective:
  _target_: yolozoo.objectives.objective.Objective
  assigner: {_target_: yolozoo.objectives.assigners.shape.AnchorShapeAssigner}
  terms:
    box: {_target_: yolozoo.objectives.terms.box.CoordinateLoss, gain: 1.0, centre: bce,
      favour_small: true}
    obj: {_target_: yolozoo.objectives.terms.objectness.DarknetObjectnessLoss, object_gain: 1.0,
      no_object_gain: 1.0, target: one, error: matched, ignore_iou: 0.7}
    cls: {_target_: yolozoo.objectives.terms.classes.ClassLoss, gain: 1.0, multi_label: true}
augment:
  _target_: yolozoo.data.augment.mosaic.MosaicAugment
  mosaic: 1.0
  close: 0.5
  close_epochs: 15
  zoom: [0.5, 1.5]
  translate: 0.1
  hsv: [0.015, 0.7, 0.4]
  flip: 0.5
  mixup: 0.0
  copy_paste: 0.0
  effects: {}
multiscale: {}
protocol: {canvas: tight, fill: 114, resample: area, margin: 0, score: 0.001, iou: 0.7,
  limit: 1000}
recipe:
  _target_: yolozoo.recipes.standard.StandardRecipe
  epochs: 100
  lr: 0.004
  final_lr: 0.01
  warmup: 0.1
  betas: [0.8, 0.95]
  weight_decay: 0.05
  nominal_batch: 4
  fine_tune_lr: 0.25
  fan_in_per_image: 8
  bare_fan_in: 128
  ema: 0.05
  bn_momentum: 0.1
  clip: 10.0
  fit_anchors: true
choices: {backbone: darknet-stride32, neck: yolov3-tiny, head: yolov3-tiny, aux: none,
  objective: yolov3, model: yolov3-tiny, augment: standard, multiscale: none, protocol: standard,
  recipe: standard}
classes: [circle, square, triangle]
columns: [0, 1, 2]
class_columns: []
fingerprint: fde6aada965d3bec-e79e215b5b98dff6
per_epoch: 2
together: 1
