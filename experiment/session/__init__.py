"""Visits, resuming, breaks, keys and pages. It knows nothing of any task's stimuli, nor of PsychoPy."""
