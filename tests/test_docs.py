"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer

from tests.conftest import ROOT
from tests.helpers import OWN_MODELS, blocks, run
from tests.reports import assert_latex_fits, numbers_not_in_tables, page_of, results_text

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGES = {"wm-model": "modeling", "wm-experiment": "experiment"}


def commands(page, language):
    joined = [block.replace("\\\n", "") for block in blocks(page, language)]
    assert "&&" not in "".join(joined)  # which Windows' own PowerShell lacks
    lines = [shlex.split(part, comments=True) for block in joined for part in block.splitlines()]
    return [line for line in lines if line and line[0] in PACKAGES]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("MPLBACKEND", "agg")
    return tmp_path


@pytest.mark.parametrize(
    "name",
    ["fitting.md", "gemm.md", pytest.param("joint-fits.md", marks=pytest.mark.long), "own-models.md", "rivals.md"],
)
def test_the_commands_that_need_no_data_run(name, scratch):
    lines = commands(ROOT / "docs" / name, "sh")
    assert lines
    (scratch / "my_models.py").write_text(OWN_MODELS)
    for program, *arguments in lines:
        run(PACKAGES[program], *arguments, cwd=scratch)


@pytest.mark.long
def test_the_tutorial_reaches_its_finding(scratch):
    page = ROOT / "docs" / "tutorial.md"
    shutil.copytree(ROOT / "docs" / "tutorial", scratch / "docs" / "tutorial")
    first, *rest = commands(page, "sh")
    said = run("modeling", *first[1:], cwd=scratch, succeeds=False)
    said += "".join(run("modeling", *arguments, cwd=scratch) for _, *arguments in rest)
    # Sampled numbers differ a little between processors, so the words are matched here and the numbers below.
    for line in "".join(blocks(page, "text")).splitlines():
        assert "".join(re.sub(r"[\d.>]", "", line).split()) in "".join(re.sub(r"[\d.>]", "", said).split()), line

    report = page_of(scratch / "report")
    pattern = r"multiplies j_high by ([\d.]+) \(95% credible interval ([\d.]+) to ([\d.]+)\)"
    found, quoted = (
        [float(number) for number in re.search(pattern, " ".join(text.split())).groups()]
        for text in (results_text(report), page.read_text("utf-8"))
    )
    assert found == pytest.approx(quoted, rel=0.1)
    assert 1 < found[1] < 2 < found[2]  # the groups were simulated with a ratio of 2
    assert numbers_not_in_tables(report) == set()
    shown = [code.text for code in report.select("body > figure code")]
    assert "tables/population_all" in shown
    assert "tables/estimates_all" not in shown
    assert "Their means followed these formulas: j_high ~ group." in report.text
    assert "item limit (only slots)" in report.text
    # FFO is far ahead of FSM, but that may be its rule's doing.
    assert "Whether uncertainty is used stays open" in results_text(report)
    assert_latex_fits(scratch / "report" / "tables")

    run("modeling", "report", "results", "--out", "fewer", "--exclude", "o1", "--intervals", "none", cwd=scratch)
    assert "is of other participants" in (fewer := page_of(scratch / "fewer")).text
    assert "The data show" not in fewer.text


def test_every_other_command_parses():
    lines = [line for page in PAGES for line in commands(page, "(?:ba)?sh")]
    assert len(lines) >= 15
    for program, *arguments in lines:
        command = typer.main.get_command(__import__(f"{PACKAGES[program]}.cli").cli.app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context(program, arguments)


def test_the_python_page_runs(scratch):
    subprocess.run(
        [sys.executable, "-c", "\n".join(blocks(ROOT / "docs" / "python.md", "python"))], cwd=scratch, check=True
    )
    assert "lapse was fixed at 0.02" in page_of(scratch / "report").text


def test_the_own_models_are_short_and_run_as_in_a_notebook(scratch):
    function, variant, use = blocks(ROOT / "docs" / "own-models.md", "python")
    assert max(function.count("\n"), variant.count("\n")) < 20
    check = "assert fits['nll'].notna().all() and len(modeling.compare(fits)) == 12"
    subprocess.run([sys.executable, "-c", "\n".join([function, variant, use, check])], cwd=scratch, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]
