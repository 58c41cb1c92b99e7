"""Comparing fits across participants, whatever the models are."""
