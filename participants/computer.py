"""Which computer this is."""

import platform
import subprocess
import sys
from functools import cache


@cache
def computer_name() -> str:
    """The host name. On macOS that changes with the network, so it is the one that a Mac has when offline."""
    if sys.platform == "darwin":
        asked = subprocess.run(["scutil", "--get", "LocalHostName"], capture_output=True, text=True, check=False)
        if name := asked.stdout.strip():
            return f"{name}.local"
    return platform.node()
