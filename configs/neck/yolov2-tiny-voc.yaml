# One convolution of 1,024 filters.
defaults: [yolov2-tiny, _self_]
layers: 1024k3
