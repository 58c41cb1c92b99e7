"""The Results of a paper. Each number is read from a row of one of the report's tables, and rounded as it is there."""

from collections.abc import Iterator, Mapping

import pandas as pd

from modeling.comparison.findings import MISFIT, misses_many, n_missed, why_no_winner
from modeling.comparison.ranking import ranking
from modeling.comparison.ties import STRONG
from modeling.core.words import counted, joined, the_condition
from modeling.inference.population.fitting import Population
from modeling.inference.population.structure import AVERAGE
from modeling.inference.population.wording import describe_population_effects, who_was_fitted
from modeling.report.analysis import Analysis
from modeling.report.cells import cell
from modeling.report.parameter_section import MEDIAN
from participants.trial_table import by_condition, is_simulated


def results_paragraphs(analysis: Analysis, estimates: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """`estimates` are the summaries of the conditions' leading models."""
    yield "These data were simulated. " * is_simulated(analysis.trials) + _accuracy(analysis.accuracy)
    fits, goodness = by_condition(analysis.fits), by_condition(analysis.goodness)
    for condition, comparison in by_condition(analysis.comparison).items():
        finding, is_ranked = analysis.findings[condition], not why_no_winner(comparison)
        # Where the trials cannot tell the models apart, one model's details would suggest that they can.
        details = [
            *_ranks(ranking(fits[condition], comparison), len(fits[condition]["participant"].unique())),
            *([] if misses_many(goodness[condition]) else _misfit(goodness[condition])),  # or the finding says it
            *(_medians(estimates[condition]) if condition in estimates else ()),
        ]
        yield " ".join([finding, *details * is_ranked])
    if analysis.population:
        yield from _population(analysis.population.model, analysis.population.found)


def _accuracy(table: pd.DataFrame) -> str:
    parts = [
        cell("{accuracy:.1%} (SEM {sem:.1%}, n = {n})" if row["n"] > 1 else "{accuracy:.1%} (one participant)", row)
        + f" in {the_condition(row['condition'])}" * (len(table) > 1)
        for row in table.to_dict("records")
    ]
    return f"Mean accuracy was {joined(parts)}."


def _ranks(table: pd.DataFrame, n_people: int) -> list[str]:
    distinct = table[table["same_as"] == ""]
    if len(distinct) < 2 or n_people < 2:
        return []
    said = [_describe_best_counts(distinct, n_people)]
    reference = table["reference"].iloc[0]
    # The best model, or if that is the reference, the next best.
    rival = distinct[~distinct["model"].isin([reference, *table.loc[table["model"] == reference, "same_as"]])].iloc[0]
    gap = cell(
        "{aicc_sum_delta:.0f} (95% bootstrap interval {aicc_sum_delta_low:.0f} to {aicc_sum_delta_high:.0f})",
        rival.to_dict(),
    )
    return [*said, f"The summed AICc of {rival['model']} minus that of {reference} was {gap}."]


def _describe_best_counts(table: pd.DataFrame, participant_count: int) -> str:
    winners = table[table["n_best"] > 0].sort_values("n_best", ascending=False, kind="stable").to_dict("records")
    if not winners:
        return f"For every participant, two or more models tied, within {STRONG} of the lowest AICc."
    first, *others = winners
    counts = [
        f"{first['model']} led by at least {STRONG} in AICc for {first['n_best']} of "
        f"{counted(participant_count, 'participant')}",
        *(f"{row['model']} for {row['n_best']}" for row in others),
    ]
    ties = "; for the others, two or more models tied" if table["n_best"].sum() < participant_count else ""
    return f"{joined(counts)}{ties}."


def _misfit(goodness: pd.DataFrame) -> list[str]:
    (missed, n), model = n_missed(goodness), goodness["model"].iloc[0]
    if not n:
        return []
    verb, how_many = ("rejected", missed) if missed else ("did not reject", "any")
    who = f" for {how_many} of the {n} participants" * (n > 1)
    return [f"A test of goodness of fit {verb} {model} at the {MISFIT:.0%} level{who}."]


def _medians(summary: pd.DataFrame) -> list[str]:
    if summary.empty:
        return []
    rows, is_group = summary.to_dict("records"), summary["n"].max() > 1
    held = [row["parameter"] for row in rows if pd.isna(row["open_low"]) and summary["open_low"].notna().any()]
    values = [f"{row['parameter']} {cell(MEDIAN, row)}" + " (held)" * (row["parameter"] in held) for row in rows]
    said = [f"Under {rows[0]['model']}, the {'median ' * int(is_group)}estimates were {joined(values)}."]
    limits = [
        f"no {side} limit on "
        + joined(row["parameter"] + f" ({row[end]:.0f} of {row['n']})" * int(is_group) for row in most)
        for end, side in (("open_high", "upper"), ("open_low", "lower"))
        if (most := [row for row in rows if 2 * row[end] >= row["n"]])
    ]
    who = "For half or more of the participants, the" if is_group else "The"
    return said + [f"{who} data set {', and '.join(limits)}."] * bool(limits)


def _population(model: str, found: Population) -> Iterator[str]:
    summaries = by_condition(found.summary)
    for checks in found.diagnostics.to_dict("records"):
        own = summaries[checks["condition"]]
        means = own[own["term"] == AVERAGE].to_dict("records")
        values = [cell("{parameter} {value:.3g} ({value_low:.3g} to {value_high:.3g})", row) for row in means]
        typical = f"The population's typical values, with 95% credible intervals, were {joined(values)}."
        yield " ".join(
            [who_was_fitted(model, checks), *describe_population_effects(own, checks, found.effect_terms), typical]
        )
