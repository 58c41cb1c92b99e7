"""Small studies in several copies, and the execution of what a conflict message says."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from experiment.booth import save_booth
from experiment.cli import app
from participants import InputError, Study, merge
from tests.helpers import BOOTH, StandIn, make_study, snapshot, visit

ACCOUNT = {"reason": "a test", "by": "RA"}


def create_small_study(directory, **study_settings):
    """Return a study of 20 main trials in one condition, with no practice or threshold test."""
    sections = {"threshold": {"method": "fixed"}, "practice": {"trials": 0}, "main": {"trials": 20}}
    return make_study(directory, study={"conditions": ["ellipse"], **study_settings}, **sections)


def record_trials(study, participant_id, trial_count):
    return visit(study, participant_id, StandIn(study.settings(), escape_at=trial_count))


def copy_study(study, directory):
    copy = Study(shutil.copytree(study.root, directory))
    save_booth(copy, replace(BOOTH, name="B"))
    return copy


def set_cell(path, column, value, row_index=1):
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    rows[row_index][rows[0].index(column)] = value
    path.write_bytes("".join("\t".join(row) + "\n" for row in rows).encode())


def invoke_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def get_conflict_message(source, target, **options):
    """Return the message of a refused merge, which must have changed neither study."""
    files_before = snapshot(source.root), snapshot(target.root)
    with pytest.raises(InputError) as error:
        merge(source, target, **options)
    assert (snapshot(source.root), snapshot(target.root)) == files_before
    return str(error.value)


def run_suggested_commands(message):
    commands = re.findall(r"^ +wm-experiment (.*)", message, re.MULTILINE)
    assert commands
    for command in commands:
        invoke_command(*shlex.split(command))


def replace_suggested_file(message):
    edited_path, intact_path = re.search(r'Replace the edited file "(.*?)" with "(.*?)"', message).groups()
    shutil.copyfile(intact_path, edited_path)
