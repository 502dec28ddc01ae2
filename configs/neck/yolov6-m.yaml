# Rep-BiFPAN with CSP stages.
defaults: [yolov6, _self_]
style: {csp: 0.6666666667}
