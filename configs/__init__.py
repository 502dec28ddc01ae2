"""The Hydra config groups, installed as the package ``yolozoo_configs``."""
