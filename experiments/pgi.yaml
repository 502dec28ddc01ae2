# Programmable gradient information: which auxiliary branch helps?
source: {paper: "YOLOv9 paper, table 4", network: GELAN-C, metric: AP, data: COCO val2017}
at_paper: {model: gelan-c, data: coco, recipe: yolov9}
at_small: {model: gelan-t, data: shapes, imgsz: 128, epochs: 8}
arms:
  none: {published: 0.525}
  deep-supervision: {published: 0.525, aux: deep-supervision}
  multi-level: {published: 0.526, aux: multi-level}
  reversible: {published: 0.529, aux: reversible}
  both: {published: 0.528, aux: both}
  lead-guided: {published: 0.530, extends: reversible, objective.lead_guided: true}
