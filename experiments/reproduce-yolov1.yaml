# Fast YOLO on Pascal VOC: the official weights, and the paper's recipe.
# The paper pretrains on ImageNet, and no dependable file of that classifier is known: give weights=.
source: {paper: "YOLO paper, table 1", network: "Fast YOLO", metric: mAP, data: VOC 2007 test}
shared: {recipe: paper, metric: voc07}
at_paper: {model: yolov1-tiny-2015, data: voc}
at_small: {model: yolov1-tiny, data: shapes, imgsz: 128, epochs: 16, weights: null}
arms:
  official: {published: 0.527, only: paper, score_only: true, weights: yolov1-tiny-2015}
  trained: {published: 0.527}
