"""From files and studies to one table of trials, for any task."""
