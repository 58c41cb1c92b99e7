"""Running `python -m PACKAGE` many times. Importing the scientific libraries would be most of each run's time."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_LONGEST_S = 400


def _main(package, arguments, cwd, environment, output):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0], sys.argv = (
        [os.fspath(cwd), *environment.get("PYTHONPATH", "").split(os.pathsep)],
        [package, *arguments],
    )
    with Path(output).open("ab") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    try:
        runpy.run_module(package, run_name="__main__", alter_sys=True)
    finally:
        for worker in multiprocessing.active_children():  # a forked process would wait for idle workers to time out
            worker.terminate()


def run_module(package, arguments, cwd, **options):
    """Its exit code, and all that it printed. With other `options` of `subprocess.run`, it is a plain new process."""
    if options or sys.platform != "linux":
        line, piped = (
            [sys.executable, "-m", package, *arguments],
            {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT},
        )
        done = subprocess.run(line, encoding="utf-8", check=False, timeout=_LONGEST_S, cwd=cwd, **piped, **options)
        return done.returncode, done.stdout
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.preload", __name__])
    with tempfile.NamedTemporaryFile() as output:
        process = context.Process(target=_main, args=(package, arguments, cwd, dict(os.environ), output.name))
        process.start()
        process.join(_LONGEST_S)
        process.kill()
        return process.exitcode, output.read().decode()
