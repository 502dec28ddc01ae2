"""The ``yolozoo`` program."""
