"""Files that start a study with a double click."""

import shlex
import sys
from pathlib import Path

from participants.errors import InputError
from participants.files import write_whole
from participants.study.folder import Study, new_seed
from stimuli.settings import StudySettings
from stimuli.tasks import new_settings


def write_launchers(study: Study) -> None:
    """Each names this computer's Python, so checking a booth writes those again that name another."""
    python = sys.executable.replace("%", "%%")
    # The dot keeps the folder's final backslash from escaping the quote.
    batch = ["@echo off", "chcp 65001 > nul", f'"{python}" -m experiment run "%~dp0."', "if errorlevel 1 pause", ""]
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m experiment run "$(dirname "$0")"\n'
    contents = {"Start (Windows).bat": "\r\n".join(batch), "Start (macOS).command": script, "Start (Linux).sh": script}
    for name, content in contents.items():
        path = study.root / name
        if not path.exists() or path.read_bytes() != content.encode():
            write_whole(path, content)
        path.chmod(0o755)


def first_settings(task: str, *, as_published: bool = False) -> StudySettings:
    try:
        return new_settings(new_seed(), task, as_published=as_published)
    except ValueError as error:
        raise InputError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None


def init_study(folder: str | Path, *, task: str = "change", as_published: bool = False) -> Study:
    """Make a study folder and its launchers, for `change` detection or for `recency`.

    Change detection has the paper's settings, with an adaptive threshold test. `as_published` keeps the paper's own.
    """
    study = Study.create(folder, first_settings(task, as_published=as_published))
    write_launchers(study)
    return study
