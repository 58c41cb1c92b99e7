"""The compiled likelihood and its optimiser, on plain arrays. docs/models.md derives the method."""
