# A classifier's crop with CutMix and mosaic.
defaults: [darknet19, _self_]
cutmix: 0.25
mosaic: 0.25
