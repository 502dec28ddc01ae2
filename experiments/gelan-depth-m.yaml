# The number of units in GELAN-m's blocks (ELAN depth) and of bottlenecks in each (CSP depth).
source: {paper: "YOLOv9 paper, table 3", network: GELAN-M, metric: AP, data: COCO val2017}
at_paper: {model: gelan-m, data: coco, recipe: paper}
at_small: {model: gelan-t, data: shapes, imgsz: 128, epochs: 8}
arms:
  elan2-csp1:
    {published: 0.511, backbone.repeats: [1, 1, 1, 1], neck.repeats: 1}
  elan2-csp2:
    {published: 0.517, backbone.repeats: [2, 2, 2, 2], neck.repeats: 2}
  elan3-csp1:
    {published: 0.518, backbone.repeats: [1, 1, 1, 1], neck.repeats: 1, backbone.depth: 3, neck.depth: 3}
  elan2-csp3:
    {published: 0.523, backbone.repeats: [3, 3, 3, 3], neck.repeats: 3}
