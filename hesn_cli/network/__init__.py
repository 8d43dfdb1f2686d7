"""Weights, compiled kernels, ridge solvers and the fitted model."""
