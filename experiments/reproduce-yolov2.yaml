# YOLOv2 on Pascal VOC: the official weights, and the paper's recipe.
source: {paper: "YOLOv2 paper, table 3", network: "the paper's YOLOv2 at 416, whose passthrough is wider than the released one", metric: mAP, data: VOC 2007 test}
shared: {recipe: paper, metric: voc07}
at_paper: {model: yolov2-voc, data: voc}
at_small: {model: yolov2-tiny-voc, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.768, only: paper, score_only: true, weights: yolov2-voc}
  trained: {published: 0.768}
