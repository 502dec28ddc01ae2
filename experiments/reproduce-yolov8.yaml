# YOLOv8s on COCO: the official weights, and the paper's recipe.
source: {paper: "Ultralytics README at 8.1.0", network: "YOLOv8s", metric: AP, data: COCO val2017}
shared: {recipe: paper}
at_paper: {model: yolov8s, data: coco}
at_small: {model: yolov8n, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.449, only: paper, score_only: true, weights: yolov8s}
  trained: {published: 0.449}
