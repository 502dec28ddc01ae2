# Rep-BiFPAN with CSP stages of plain convolutions.
defaults: [yolov6, _self_]
style: {unit: conv, csp: 0.5}
