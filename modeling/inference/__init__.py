"""Fitting and profiling, for any Model."""
