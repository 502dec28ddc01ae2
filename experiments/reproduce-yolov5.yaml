# YOLOv5s on COCO: the official weights, and the paper's recipe.
source: {paper: "YOLOv5 README at v7.0", network: "YOLOv5s", metric: AP, data: COCO val2017}
shared: {recipe: paper}
at_paper: {model: yolov5s, data: coco}
at_small: {model: yolov5n, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.374, only: paper, score_only: true, weights: yolov5s}
  trained: {published: 0.374}
