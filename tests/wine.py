"""Running a Linux program from the tests, which under .ci/windows run on Wine."""

import ctypes
import os
import shlex
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

UNDER_WINE = bool(os.environ.get("WM_UNDER_WINE"))


def linux_path(path):
    """Quoted for a shell."""
    if not UNDER_WINE:
        return shlex.quote(str(path))
    convert = ctypes.cdll.kernel32.wine_get_unix_file_name
    convert.restype = ctypes.c_char_p
    return shlex.quote(convert(str(path)).decode())


def on_linux(line, *, wait=True):
    if not UNDER_WINE:
        process = subprocess.Popen(shlex.split(line))
        assert not wait or process.wait() == 0
        return
    # Wine starts a Linux program, but gives nothing to wait on.
    done = Path(tempfile.gettempdir(), uuid.uuid4().hex)
    script = f"PATH=/usr/bin:/bin; {line}" + f"; touch {linux_path(done)}" * wait
    ctypes.windll.kernel32.WinExec(subprocess.list2cmdline(["Z:/bin/sh", "-c", script]).encode(), 0)
    while wait and not done.exists():
        time.sleep(0.005)
