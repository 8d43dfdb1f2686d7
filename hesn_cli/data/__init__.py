"""Series, from the built-in systems and from files."""
