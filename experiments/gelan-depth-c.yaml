# The number of units in GELAN-c's blocks (ELAN depth) and of bottlenecks in each (CSP depth).
source: {paper: "YOLOv9 paper, table 3", network: GELAN-C, metric: AP, data: COCO val2017}
at_paper: {model: gelan-c, data: coco, recipe: paper}
at_small: {model: gelan-t, data: shapes, imgsz: 128, epochs: 8}
arms:
  elan1-csp1:
    {published: 0.507, backbone.repeats: [1, 1, 1, 1], neck.repeats: 1, backbone.depth: 1, neck.depth: 1}
  elan2-csp1:
    {published: 0.525, backbone.repeats: [1, 1, 1, 1], neck.repeats: 1}
  elan2-csp2:
    {published: 0.530, backbone.repeats: [2, 2, 2, 2], neck.repeats: 2}
  elan3-csp1:
    {published: 0.532, backbone.repeats: [1, 1, 1, 1], neck.repeats: 1, backbone.depth: 3, neck.depth: 3}
  elan2-csp3:
    {published: 0.533, backbone.repeats: [3, 3, 3, 3], neck.repeats: 3}
