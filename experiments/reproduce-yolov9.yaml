# YOLOv9-c on COCO: the official weights, and the paper's recipe.
source: {paper: "YOLOv9 README", network: "YOLOv9-C", metric: AP, data: COCO val2017}
shared: {recipe: paper}
at_paper: {model: yolov9-c, data: coco, objective.lead_guided: true}
at_small: {model: yolov9-t, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.530, only: paper, score_only: true, weights: yolov9-c}
  trained: {published: 0.530}
