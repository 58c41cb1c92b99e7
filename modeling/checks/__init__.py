"""Checking models and designs: goodness of fit, behaviour, confidence, recovery and planning."""
