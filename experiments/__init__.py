"""The experiments and their results. Installed as ``yolozoo_experiments``."""
