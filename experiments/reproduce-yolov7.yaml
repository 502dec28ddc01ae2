# YOLOv7 on COCO: the official weights, and the paper's recipe.
source: {paper: "YOLOv7 paper", network: "YOLOv7", metric: AP, data: COCO val2017}
shared: {recipe: paper}
at_paper: {model: yolov7, data: coco}
at_small: {model: yolov7-tiny, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.512, only: paper, score_only: true, weights: yolov7}
  trained: {published: 0.512}
