# YOLOv6-l's: plain convolutions in CSP blocks.
defaults: [efficientrep, _self_]
style: {unit: conv, csp: 0.5}
