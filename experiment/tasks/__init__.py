"""What a participant does on a trial."""
