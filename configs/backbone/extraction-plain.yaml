# Extraction without batch norm.
defaults: [extraction, _self_]
batch_norm: false
