"""Fitting log-link models on integer codes, and testing them."""
