"""Memory for order."""
