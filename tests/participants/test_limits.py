"""Input past a limit is refused by name. benchmarks/reading.py measures the time and memory that this takes."""

import openpyxl
import pytest

from participants import InputError, load_trials
from tests.helpers import plain
from tests.oversized_inputs import SMALL_INPUTS


@pytest.mark.parametrize("name", SMALL_INPUTS)
def test_load_trials_past_limit(tmp_path, name):
    path, phrase = SMALL_INPUTS[name](tmp_path)
    with pytest.raises(InputError, match=phrase):
        load_trials(path)


def test_load_trials_formatted_empty_cell(tmp_path):
    path = tmp_path / "trials.xlsx"
    plain().to_excel(path, index=False)
    workbook = openpyxl.load_workbook(path)
    workbook.active["CP1048576"].number_format = "0.00"
    workbook.save(path)
    assert len(load_trials(path).trials) == 60
