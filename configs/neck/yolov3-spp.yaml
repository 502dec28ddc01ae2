# YOLOv3's pyramid under spatial pyramid pooling.
defaults: [yolov3, _self_]
spp: true
