# Letterboxed on a square (v2 and v3 as released).
defaults: [yolov2-2016, _self_]
canvas: square
