# PGI's multi-level branch on the first of GELAN-e's two backbones.
defaults: [multi-level, _self_]
aux:
  neck: {source: b}
