# YOLOv8's backbone and neck under each generation's head and objective.
shared: {protocol.canvas: square}
at_paper: {model: yolov8s, data: coco, imgsz: 640, epochs: 300, batch: 128}
at_small: {model: yolov8n, data: shapes, imgsz: 128, epochs: 8}
arms:
  v1: {head: yolov1-tiny, objective: yolov1}
  v2: {head: yolov2, objective: yolov2}
  v3: {head: yolov3, objective: yolov3}
  v4: {head: yolov4, objective: yolov4}
  v5: {head: yolov5, objective: yolov5}
  v6: {head: yolov6, objective: yolov6, aux: anchor-aided}
  v7: {head: yolov7, objective: yolov7}
  v8: {head: yolov8, objective: yolov8}
  v9: {head: yolov9, objective: yolov9}
baseline: v8
