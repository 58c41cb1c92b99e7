"""Change detection: the observers, their simulator and compiled likelihood, and a lab's own models."""
