"""The window, its text and the keyboard, through PsychoPy."""
