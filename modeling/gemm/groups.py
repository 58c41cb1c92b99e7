"""Groups that did the memory task, such as rats and people, side by side. Error bars are over individuals."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from modeling import plots
from modeling.checks.predicted_bets import predicted_bets
from modeling.checks.signatures import signatures
from modeling.core.folder_names import short_names
from modeling.core.words import counted, joined
from modeling.gemm.fitting import failed_subjects
from modeling.gemm.results import load_results
from modeling.memory.data import AGES
from modeling.memory.recall import COEFFICIENTS, GEMM, error_probability
from modeling.memory.trial_types import FEWEST_TRIALS, ages_of_types, span, trial_types
from modeling.report import figures
from modeling.report.cells import Column
from modeling.report.document import Document
from modeling.report.methods import describe_reading
from modeling.results.files import provenance, shareable_record
from participants.errors import InputError
from participants.trial_table import is_simulated

Signatures = tuple[pd.DataFrame, pd.DataFrame, str, str]
AGE_COLUMNS: dict[str, Column] = {
    "Distractor age": lambda row: span(row["distractor_age"], row["oldest_distractor"]),
    "Target age": lambda row: span(row["target_age"], row["oldest_target"]),
}
_MEASURES = {
    "error_rate": "Error rate",
    **{name: name for name in COEFFICIENTS},
    "bet_correct": "Bet when correct (s)",
    "bet_error": "Bet on errors (s)",
}


class _Group:
    def __init__(self, folder: Path, name: str) -> None:
        results = load_results(folder)
        self.simulated, self.record = is_simulated(results.trials), results.record
        self.name, self.failed = name + " (simulated)" * self.simulated, failed_subjects(results.fits)
        fits = results.fits[(results.fits["model"] == GEMM.name) & ~results.fits["subject"].isin(self.failed)]
        if fits.empty:
            raise InputError(f"{folder} has no fit of the model gemm, which groups are compared by. Fit it again.")
        self.fits = fits.set_index("subject")
        counts = results.trials["subject"].isin(self.fits.index) & (results.trials["outcome"] != "invalid")
        self.trials = trials = results.trials[counts].assign(error=lambda own: own["outcome"] == "error")
        self.trials["bet"] = trials.get("bet", float("nan"))

    def individuals(self) -> pd.DataFrame:
        bets = self.trials.groupby(["subject", "outcome"])["bet"].mean().unstack().reindex(columns=["correct", "error"])
        own = self.fits[[*COEFFICIENTS, "p"]].assign(error_rate=self.trials.groupby("subject")["error"].mean())
        return own.join(bets.add_prefix("bet_")).reset_index().assign(group=self.name)

    def error_rates(self) -> pd.DataFrame:
        distractor, target = self.trials[AGES].to_numpy(float).T
        types = trial_types(distractor, target, FEWEST_TRIALS * len(self.fits) // 2)
        predicted = pd.Series(0.0, self.trials.index)
        for subject, own in self.trials.groupby("subject"):
            predicted[own.index] = error_probability(self.fits.loc[subject], *own[AGES].to_numpy().T)
        each = self.trials.assign(predicted=predicted).groupby([types, "subject"])[["error", "predicted"]].mean()
        rates = each.groupby(level=0)
        return ages_of_types(distractor, target, types).assign(
            observed=rates["error"].mean(), se=rates["error"].sem(), predicted=rates["predicted"].mean(), n=rates.size()
        )

    def signatures(self, seed: int) -> Signatures | None:
        tables = {
            subject: predicted_bets(self.fits.loc[subject], own, seed=seed)
            for subject, own in self.trials.dropna(subset="bet").groupby("subject")
        }
        if not tables:
            return None
        data, model = (
            signatures(
                pd.concat([pair[side].assign(subject=name) for name, pair in tables.items()]), individuals="subject"
            )
            for side in (0, 1)
        )
        return data, model, "GeMM's P(correct)", "Bet (s)"


def groups_page(folders: Sequence[Path], others: Mapping[str, Signatures], seed: int) -> Document:
    """Each group is named after its folder."""
    groups = [_Group(folder, name) for folder, name in zip(folders, short_names(folders), strict=True)]
    document = Document(
        "Memory and confidence, by group",
        all(group.simulated for group in groups),
        left_out=[
            f"{group.name}: {note}"
            for group in groups
            for note in (
                *group.record["set_aside"],
                *describe_reading(group.record),
                *(f"{name} is left out: a fit failed." for name in group.failed),
            )
        ],
        record=provenance() | {"seed": seed, "fits": {group.name: shareable_record(group.record) for group in groups}},
    )
    individuals = pd.concat([group.individuals() for group in groups], ignore_index=True)
    document.findings += [_finding(str(name), own) for name, own in individuals.groupby("group", sort=False)]
    _error_rates(document, {group.name: group.error_rates() for group in groups})
    _parameters_and_bets(document, individuals)
    rows = {group.name: found for group in groups if (found := group.signatures(seed))}
    if lacking := [group.name for group in groups if group.name not in rows]:
        document.left_out.append(f"There are no bets, and so no signatures, for {joined(lacking)}.")
    if rows:
        document.heading("Signatures of confidence")
        caption = "Points are means ± SEM over individuals, and lines are predicted from their choices alone."
        pooled = " The change-detection trials are pooled, with error bars over trials." * bool(others)
        document.figure("signatures", caption + pooled, figures.signatures, rows | dict(others))
    document.heading("Methods")
    document.paragraph(
        "Each individual's GeMM was fitted to their own valid choices. Every point is a mean of individuals' means, "
        "with its standard error; a group of one has none. Bins are the group's, and the split into high and low "
        "confidence is each individual's. No difference between the groups is tested here."
    )
    return document


def _finding(name: str, own: pd.DataFrame) -> str:
    tested, both = own["p"].dropna(), own.dropna(subset=["bet_correct", "bet_error"])
    said = [f"{name}: {counted(len(own), 'subject')}, with a mean error rate of {own['error_rate'].mean():.1%}."]
    if len(tested):
        said.append(f"The GeMM misses the data (p < 0.05) of {(tested < 0.05).sum()} of {len(tested)} tested.")
    if len(both):
        longer = (both["bet_correct"] > both["bet_error"]).sum()
        said.append(f"The mean bet is longer on correct choices than on errors for {longer} of {len(both)}.")
    return " ".join(said)


def _error_rates(document: Document, rates: dict[str, pd.DataFrame]) -> None:
    document.heading("Error rates")
    top = max((own["observed"] + own["se"].fillna(0)).max() for own in rates.values())
    caption = "Points are means ± SEM over individuals, and lines are the means of their GeMMs."
    document.figure("error_rates", caption, figures.side_by_side, partial(plots.plot_error_rates, top=top), rates, 2.7)
    columns: dict[str, Column] = {
        "Group": "{group}",
        **AGE_COLUMNS,
        "Subjects": "{n}",
        "Observed": "{observed:.3f} ± {se:.3f}",
        "GeMM": "{predicted:.3f}",
    }
    table = pd.concat(rates, names=["group", "row"]).reset_index().drop(columns="row")
    document.table("error_rates", "Error rates, mean ± SEM over individuals. Rare ages are pooled.", table, columns)


def _parameters_and_bets(document: Document, individuals: pd.DataFrame) -> None:
    document.heading("Parameters and bets")
    coefficients = individuals.melt("group", COEFFICIENTS, "coefficient")
    bets = individuals.rename(columns=lambda name: name.removeprefix("bet_")).melt(
        "group", ["correct", "error"], "kind"
    )
    panels = [partial(plots.plot_groups, coefficients, "Coefficient of the SD", "coefficient")]
    panels += [partial(plots.plot_groups, bets, "Mean bet (s)", "kind")] * bool(bets["value"].notna().any())
    caption = "Each individual (faint), and the mean ± SEM. Coefficients trade off, so error rates are the surer guide."
    document.figure("parameters_and_bets", caption, figures.panels, panels, 2, "", 2.6)
    measures = individuals.melt("group", list(_MEASURES), "measure").dropna().groupby(["measure", "group"], sort=False)
    columns: dict[str, Column] = {
        "Measure": lambda row: _MEASURES[row["measure"]],
        "Group": "{group}",
        "Subjects": "{count}",
        "Mean ± SEM": "{mean:.3f} ± {sem:.3f}",
    }
    summary = measures["value"].agg(["count", "mean", "sem"]).reset_index()
    document.table("groups", "Means over individuals.", summary, columns, 2)
    each: dict[str, Column] = {label: f"{{{name}:.3f}}" for name, label in _MEASURES.items()}
    document.table(
        "individuals", "Each individual.", individuals, {"Group": "{group}", "Subject": "{subject}"} | each, 2
    )
