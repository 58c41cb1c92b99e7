"""A study's status, worded once for the terminal and for the launcher."""

import html
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from modeling.cli.console import number, say, show_table
from participants.study.backups import backup_root, not_backed_up
from participants.study.corrections import unfinished_erasures
from participants.study.folder import Study
from participants.study.person import erased_ids, load_people
from participants.study.progress import study_status, study_visits
from participants.study.records import read_records

_STYLES = {"": "", "bold": "font-weight: bold", "red": "color: #c00000", "yellow": "color: #9a5b00"}


class Line(NamedTuple):
    text: str
    style: str = ""


class Listing(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 2


def _people(study: Study, table: pd.DataFrame) -> Iterator[Line | Listing]:
    rows, people = table.to_dict("records"), table.drop_duplicates("participant").to_dict("records")
    yield Listing(
        "Participants",
        ["Id", "Next", "Visits", "Voided runs"],
        [
            (p["participant"], "(autopilot) " * p["simulated"] + p["next"], p["visits"], p["voided_runs"])
            for p in people
        ],
    )
    yield Listing(
        "Main trials",
        ["Id", "Condition", "Done", "Threshold", "Failed tries", "Accuracy", "With dropped frames"],
        [
            (
                row["participant"],
                row["condition"],
                f"{row['done']}/{row['planned']}",
                number(row["threshold"], ".3f"),
                row["failed_tries"],
                number(row["accuracy"], ".1%"),
                number(row["dropped"], ".1%"),
            )
            for row in rows
        ],
    )
    if visits := study_visits(study).to_dict("records"):
        yield Listing(
            "Visits",
            ["Id", "Date", "Booth", "Experimenter", "Visit", "Minutes"],
            [
                (v["participant"], v["date"], v["booth"], v["experimenter"], v["visit"], f"{v['minutes']:.0f}")
                for v in visits
            ],
            4,
        )
    firsts = [p["condition"] for p in people if p["status"] in ("under way", "finished") and not p["simulated"]]
    balance = ", ".join(f"{firsts.count(name)} {name} first" for name in study.settings().conditions)
    if len(study.settings().conditions) > 1:
        yield Line(f"\nOrders, among people who count: {balance}.")
    yield from (
        Line(f"{row['participant']}, {line}", "yellow") for row in rows for line in row["concerns"].splitlines()
    )


def _status(study: Study) -> Iterator[Line | Listing]:
    yield Line(study.settings().study.name, "bold")
    table = study_status(study)
    yield from [Line("Nobody is enrolled yet.")] if table.empty else _people(study, table)
    yield from (Line(text, "red") for text in dict.fromkeys([*table.get("problem", ()), *study.strays()]) if text)
    yield from (Line(line, "red") for lines in table.get("edited_runs", ()) for line in lines.splitlines())
    if erased := erased_ids(study):
        yield Line(f"Erased: {', '.join(sorted(erased))}.")
    if unfinished := unfinished_erasures(study):
        yield Line(f"The erasure of {', '.join(unfinished)} is unfinished. Close their files, and erase again.", "red")
    booths = {check["name"]: "FAILED" if check["problems"] else "passed" for check in read_records(study.booths)}
    yield Line(f"Booths: {', '.join(f'{name} ({verdict})' for name, verdict in booths.items()) or 'none checked'}.")
    if backup_root(study) is None:
        yield Line("Backup: none. Set backup_folder in settings.toml.", "yellow")
    elif waiting := not_backed_up(study):
        yield Line(f"Not yet backed up: {', '.join(waiting)}.", "yellow")
    else:
        yield Line("Backup: up to date.")


def print_status(study: Study) -> None:
    for block in _status(study):
        if isinstance(block, Line):
            say(block.text, block.style or None)
        else:
            show_table(*block)


def _html_table(listing: Listing) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        sides = ["left" if place < listing.text_columns else "right" for place in range(len(cells))]
        inside = (
            f"<{tag} align={side}>{html.escape(str(cell))}</{tag}>" for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(inside)}</tr>"

    body = "".join([line("th", listing.header), *(line("td", row) for row in listing.rows)])
    return f"<h3>{listing.title}</h3><table cellpadding=4>{body}</table>"


def status_page(study: Study) -> str:
    """As HTML, with the plot of each threshold test that counts."""
    blocks = [
        f'<p style="{_STYLES[block.style]}">{html.escape(block.text)}</p>'
        if isinstance(block, Line)
        else _html_table(block)
        for block in _status(study)
    ]
    plots = [
        f'<img width=440 src="{(study.records_of(person.id) / result["plot"]).resolve().as_uri()}"> '
        for person in load_people(study)
        for condition in person.order
        for result in person.thresholds(condition).values()
    ]
    return "".join(blocks) + f"<h3>Threshold tests</h3><p>{''.join(plots)}</p>" * bool(plots)
