"""The wm-model command, and the plumbing that wm-experiment shares with it."""

from modeling.cli.commands import app as app
from modeling.cli.commands import main as main
