"""The account of a reading: where its trials came from, what was left out, and how much of that may be shared."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from participants.cell_text import column_name
from participants.loading.evaluation import parse_expression
from participants.loading.recipe import Recipe


@dataclass(frozen=True)
class Note:
    """Something that was set aside. Results are sent to others, so they get only the `shared` wording."""

    text: str
    about: str | None = None  # a participant; results hold the note only if they were fitted
    shared: str | None = None  # the same without paths or free text, if `text` has any; empty to share nothing


@dataclass
class Reading:
    """Trials, and an account of where they came from."""

    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    files: dict[str, str] = field(default_factory=dict)  # path -> SHA-256
    people_in: dict[str, set[str]] = field(default_factory=dict)  # path -> whose trials it holds
    notes: list[Note] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # participant -> why, in the product's own words
    passed_over: list[str] = field(default_factory=list)  # files that add no trials, and why
    other_tables: list[str] = field(default_factory=list)  # those of them that might have been meant as trials
    recipe: Recipe = field(default_factory=Recipe)
    splitting: dict[str, int] = field(
        default_factory=dict
    )  # columns that sort a person's trials -> into how many kinds
    studies: list[dict[str, Any]] = field(default_factory=list)  # who took part, and on what apparatus
    # For each setting that differs between a study's participants: its column -> participant -> value.
    differing_settings: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def set_aside(self) -> list[str]:
        """Trials that are not in the table, and why."""
        return [note.text for note in self.notes]

    def note_other_rows(self, rows: Mapping[str, list[int]]) -> None:
        """Say how many rows of each file held no trial."""
        if total := sum(map(len, rows.values())):
            file = next(file for file, numbers in rows.items() if numbers)
            said = "1 row that holds no trial is" if total == 1 else f"{total} rows that hold no trial are"
            text = f"{said} left out, from row {rows[file][0]} of {file} on."
            self.notes.append(Note(text, shared=f"{said} left out."))

    def pooling_notes(self, used: Collection[str] = ()) -> list[Note]:
        """On the columns that plainly split a person's trials, but for those that a fit `used`."""
        pooled = {name: n for name, n in self.splitting.items() if name not in used}
        if not pooled:
            return []
        said = f"A person's trials are pooled over {', '.join(f'{name} ({n} values)' for name, n in pooled.items())}."
        first = next(iter(pooled))
        return [Note(f'{said} To tell them apart, add --by {first}, or --vary "PARAMETER ~ C({first})".', shared=said)]

    def note_unmet(self, n_rows: int) -> None:
        """Say how many rows `where` left out. None is worth saying too, since it may come from a slip."""
        if self.recipe.where:
            text = f"--where leaves out {n_rows:,} row{'s' * (n_rows != 1)}."
            self.notes.append(Note(text))

    def shareable(
        self, fitted: Collection[str], more: Iterable[Note] = (), private: Iterable[str] = ()
    ) -> dict[str, Any]:
        """For a results folder: no paths, no free text, and only counts of the people who were not `fitted`.

        Nor does it have any value of the `private` columns.
        """
        recipe, private = self.recipe, {"participant", "subject", *map(column_name, private)}
        private |= {theirs for theirs, ours in recipe.aliases.items() if ours in private}

        def mask(expression: str, noun: str, column: str = "") -> str:
            """An expression on a private column may quote its values."""
            names = list(parse_expression(expression).columns.values())
            is_private = not private.isdisjoint([column, *map(column_name, names)])
            return f"{noun} {', '.join(names) or 'constants'}" if is_private else expression

        notes = [note for note in (*self.notes, *more) if note.about is None or note.about in fitted]
        texts = [note.text if note.shared is None else note.shared for note in notes]
        read = dict.fromkeys(set().union(*self.people_in.values()), "no trial to fit") | self.left_out
        absent = [why for who, why in read.items() if who not in fitted]
        used = {path: digest for path, digest in self.files.items() if not self.people_in[path].isdisjoint(fitted)}
        return {
            "set_aside": [*counts_left_out(absent), *dict.fromkeys(filter(None, texts))],
            "files_passed_over": len(self.passed_over),
            "inputs": by_file_name(used),
            "constants": {name: value for name, value in recipe.constants.items() if name not in private},
            "columns": dict(recipe.columns),
            "codes": {name: codes for name, codes in recipe.codes.items() if name not in private},
            "where": mask(recipe.where, "a condition on"),
            "derive": [f"{name} = {mask(text, 'a function of', name)}" for name, text in recipe.list_derivations()],
            "header": list(recipe.header),
            "table": recipe.table,
            "covariates": PureWindowsPath(recipe.covariates).name,
            "missing": recipe.missing,
            "accept": list(recipe.accept),
        }


def counts_left_out(reasons: Iterable[str]) -> list[str]:
    return [
        f"{n} {'participant is' if n == 1 else 'participants are'} left out ({why})."
        for why, n in sorted(Counter(reasons).items())
    ]


def by_file_name(files: Mapping[str, str]) -> dict[str, str]:
    """The same without the folders, which tell of a computer and its user. A name that recurs is numbered."""
    named, seen = {}, Counter[str]()
    for path, value in files.items():
        seen[name := PureWindowsPath(path).name] += 1  # which splits at either kind of slash
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = value
    return named
