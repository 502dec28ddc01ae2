# Still more mixup and copy-paste, for l and x.
defaults: [yolov8-m, _self_]
mixup: 0.15
copy_paste: 0.3
