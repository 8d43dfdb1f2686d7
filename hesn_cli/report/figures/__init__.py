"""Figures, with matplotlib. Each module draws one kind and returns it; `canvas` saves it."""
