"""Measures of forecasts and of dynamics."""
