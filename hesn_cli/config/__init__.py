"""The settings, their defaults, and how they are read from YAML."""
