# SPPELAN and a PAN of GELAN blocks, small.
defaults: [gelan-t, _self_]
widths: [128, 192, 256]
down_widths: [96, 128]
