# @package _global_
# The classifier Darknet-53.
defaults: [darknet19, _self_]

recipe:
  subdivisions: 4
