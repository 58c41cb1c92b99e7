"""Which files in a folder the product wrote. No other is ever moved or deleted."""

import re
from pathlib import Path, PurePosixPath

from participants.disk import remove
from participants.files import read_json, write_json

MANIFEST = ".written.json"
Written = dict[str, set[str]]  # a command -> the paths of its files, relative to the folder


def written_in(folder: Path) -> Written:
    """The product's files that are still there."""
    listed = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else _recognised(folder)
    present = {
        command: {name for name in names if _is_inside(name) and (folder / name).is_file()}
        for command, names in listed.items()
    }
    return {command: names for command, names in present.items() if names}


def record_written(folder: Path, written: Written) -> None:
    if listed := {command: sorted(names) for command, names in sorted(written.items()) if names}:
        write_json(folder / MANIFEST, listed)
    else:
        remove(folder / MANIFEST)


def _is_inside(name: str) -> bool:
    """Folders come from other people, so their lists are not trusted."""
    return not re.search(r"^/|[\\:]", name) and ".." not in PurePosixPath(name).parts


_TABLES_BESIDE = {
    "report": (),
    "recovery": ("recovery_fits.csv", "confusion.csv", "parameter_recovery.csv"),
    "plan": ("power.csv",),
    "signatures": (),
}
_SUFFIXES = {"tables": (".csv", ".md", ".tex"), "figures": (".pdf", ".png")}


def _recognised(folder: Path) -> Written:
    """The files of a folder of format 1, which has no list of them. Its pages name their tables and figures."""
    found: Written = {}
    if _holds(folder / "run.json", b'"wm-uncertainty"'):
        found["fit"] = {"fits.csv", "run.json", "fitted_trials.csv.gz"}
    if _holds(folder / "comparison.json", b'"as_published"') or _holds(folder / "run.json", b'"gemm fit"'):
        found["compare"] = {"comparison.csv", "families.csv", "comparison.json"}
    if _holds(folder / "trials.csv", b",simulated") and (folder / "true_parameters.csv").exists():
        found["simulate"] = {"trials.csv", "true_parameters.csv"}
    if _holds(folder / "trial_log.csv", b",simulated"):
        found["gemm simulate"] = {"trial_log.csv"}
    for page, tables in _TABLES_BESIDE.items():
        if _holds(path := folder / f"{page}.html", b'<div class="finding">'):
            named = re.findall(r"<code>(tables|figures)/([\w/-]+)</code>", path.read_text("utf-8", "replace"))
            files = {f"{kind}/{stem}{suffix}" for kind, stem in named for suffix in _SUFFIXES[kind]}
            found[page] = {path.name, f"{page}.json", *tables, *files}
    return found


def _holds(path: Path, mark: bytes) -> bool:
    """Whether a file has this near its start."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return mark in stream.read(10_000)
