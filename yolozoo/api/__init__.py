"""One function per command. Each takes the command line's keys, and ``config_dir``."""
