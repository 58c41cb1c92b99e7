"""Memory for order: the GeMM and its rivals, the task, and its logs."""
