"""The explorer: a static site on which every figure is computed by the code that trains."""
