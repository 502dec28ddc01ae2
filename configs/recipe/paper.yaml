# @package _global_
# The model's own published recipe: the one that its `paper` key names.
{}
