"""The named checks, which question suspicious input and never change it."""
