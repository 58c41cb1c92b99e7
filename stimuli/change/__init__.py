"""Change detection: its settings, its texts, and what each trial shows."""
