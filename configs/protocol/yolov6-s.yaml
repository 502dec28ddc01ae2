# YOLOv6's with the margin of the small size.
defaults: [yolov6, _self_]
margin: 6
