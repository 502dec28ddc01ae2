# SPPELAN and a PAN of GELAN blocks, extended.
defaults: [gelan-c, _self_]
repeats: 2
last_hidden: 1024
