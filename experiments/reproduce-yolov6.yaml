# YOLOv6m on COCO: the official weights, and both stages of the paper's recipe.
source: {paper: "YOLOv6 README; stage one in the YOLOv9 paper", network: YOLOv6-M 3.0, metric: AP, data: COCO val2017}
shared: {recipe: paper}
at_paper: {data: coco}
at_small: {data: shapes, imgsz: 128, epochs: 16}
arms:
  official: {published: 0.500, only: paper, score_only: true, weights: yolov6m}
  anchor-aided: {published: 0.491, at_paper: {model: yolov6m}, at_small: {model: yolov6n}}
  distilled:
    published: 0.500
    teacher: "@anchor-aided"
    at_paper: {model: yolov6m-distill}
    at_small: {model: yolov6n-distill}
