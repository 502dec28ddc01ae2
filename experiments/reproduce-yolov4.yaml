# YOLOv4 on COCO: the official weights, and the paper's recipe.
# The official weights trained on most of val2017, so they score too high there.
source: {paper: "YOLOv4 paper", network: "YOLOv4 at 608", metric: AP, data: COCO test-dev}
shared: {recipe: paper}
at_paper: {model: yolov4, data: coco}
at_small: {model: yolov4-tiny, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.435, only: paper, score_only: true, weights: yolov4}
  trained: {published: 0.435}
