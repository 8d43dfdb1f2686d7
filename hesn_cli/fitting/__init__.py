"""Fit a readout, validate it, and choose what a config leaves out."""
