"""A shortened study, through everything that happens to a real one."""

import html
import shutil
from dataclasses import replace

import pytest

from experiment.booth import save_booth
from participants import Study
from tests.helpers import BOOTH, Crash, StandIn, all_text, bids_errors, make_study, run, visit


@pytest.mark.long
def test_six_people_in_two_booths(tmp_path):
    drive, why = tmp_path / "drive", ("--by", "PI", "--reason")
    a = make_study(
        tmp_path / "a",
        study={"backup_folder": str(drive)},
        threshold={"trials": 160},
        main={"trials": 100, "block_trials": 50},
    )
    b = Study(shutil.copytree(a.root, tmp_path / "b"))
    save_booth(b, replace(BOOTH, name="B", refresh_hz=120, luminance_cd_m2={"background": 31}))
    drive.mkdir()

    with pytest.raises(Crash):
        visit(a, "01", StandIn(a.settings(), crash_at=200), details={"age": "20", "sex": "female"})
    visit(a, "01")
    spoilt = visit(a, "02", details={"age": "30", "sex": "male"}).person.runs[-1]
    run("experiment", "correct", a.root, "02", "void", "--run", spoilt.name, *why, "fire alarm")
    drive.rename(tmp_path / "unplugged")
    visit(a, "02")
    visit(a, "03", StandIn(a.settings(), blind=True))
    assert "Not yet backed up: 02, 03." in run("experiment", "status", a.root)
    (tmp_path / "unplugged").rename(drive)

    visit(b, "04", details={"age": "40", "sex": "female", "vision": "corrected"})
    visit(b, "05"), visit(b, "06")
    run("experiment", "correct", b.root, "05", "withdraw", *why, "moved <away>")
    run("experiment", "erase", b.root, "06", "--confirm", "06", *why, "withdrew consent")
    run("experiment", "merge", b.root, "--into", a.root)
    run("experiment", "backup", a.root)
    assert "Backup: up to date" in run("experiment", "status", a.root)

    assert "600 trials of 3 participants" in run(
        "modeling", "fit", a.root, "--out", tmp_path / "fits", "--models", "FFM,FSM"
    )
    run("modeling", "report", tmp_path / "fits", "--out", tmp_path / "report")
    page = (tmp_path / "report" / "report.html").read_text("utf-8")
    assert "away" not in all_text(tmp_path / "report") + all_text(tmp_path / "fits")
    for fact in (
        "We enrolled 6 participants and analysed 3.",
        "Not analysed: 1 failed the threshold test; 1 withdrew; 1 withdrew consent (data erased).",
        "Age: mean 30.0 years (SD 10.0).",
        "Sex: 2 female, 1 male.",
        "Vision: 1 corrected, 2 not given.",
        "First condition: 2 ellipse, 1 line.",
        "1 run had to be voided",
        "Booth A had a screen of 1920 × 1080 pixels (50.7 × 28.5 cm) at 60 Hz, viewed from 60 cm.",
        "at 120 Hz, viewed from 60 cm, background 31 cd/m²",
        "600 main trials, the first display lasted 100.0 ms (SD 0.0), the delay 1000.0 ms",
        "59 of those trials had a dropped frame",  # every tenth of each sitting, but for the one that crashed
    ):
        assert fact in html.unescape(page)
    assert bids_errors(a.root) == []
