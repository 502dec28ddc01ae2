# How YOLOv7's auxiliary head gets its labels.
source: {paper: "YOLOv7 paper, table 6", network: YOLOv7-E6, metric: AP, data: COCO val2017}
shared: {aux: top-down, objective: yolov7-aux}
at_paper: {model: yolov7-w6, data: coco, recipe: paper}
at_small: {model: yolov7-tiny, data: shapes, imgsz: 128, epochs: 8}
arms:
  none: {published: 0.556, aux: none}
  independent: {published: 0.558, objective.aux_assigner: null, objective.lead_guided: false}
  lead-guided: {published: 0.559, objective.aux_assigner: null}
  coarse-to-fine: {published: 0.559}
