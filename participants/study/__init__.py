"""The study folder: a BIDS dataset of files that are only ever added or appended to."""
