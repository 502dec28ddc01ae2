# SPPELAN and a PAN of GELAN blocks, medium.
defaults: [gelan-t, _self_]
widths: [240, 360, 480]
repeats: 1
down_widths: [184, 240]
