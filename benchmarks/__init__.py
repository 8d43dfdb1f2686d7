"""Timings and comparisons. Run them from the top of the checkout, through make."""
