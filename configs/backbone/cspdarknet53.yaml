# YOLOv4's: Darknet-53 with cross-stage partial connections and Mish.
defaults: [darknet53, _self_]
act: mish
csp: true
