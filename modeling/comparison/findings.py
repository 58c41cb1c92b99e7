"""Findings in plain words, which never claim more than the numbers support."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from modeling.comparison.item_limit import LIMIT_FACTOR, LIMITED_FAMILY, control_item_limit
from modeling.comparison.mechanism_text import describe_item_limit_control, describe_uncertainty_use, suggest_controls
from modeling.comparison.tables import DECISIVE, compare, compare_families, support
from modeling.comparison.ties import CHANCE, NO_CHANGES, STRONG
from modeling.comparison.uncertainty_use import IGNORED, IGNORING, UNDECIDED, USED, USING, compare_uncertainty_use
from modeling.core.catalogue import built_in, models_of
from modeling.core.fits_table import CRITERIA, EVIDENCE, WIDTHS, has_evidence
from modeling.core.words import counted, joined, the_condition
from participants.trial_table import by_condition

SUGGESTIVE = 0.75
_FEW = 2
MISFIT, _MANY, _UNLIKELY = 0.05, 0.25, 0.01  # a fit's p; a share of participants; the chance of so many
_UNINFORMATIVE = {NO_CHANGES: "nothing ever changed", CHANCE: "no model predicts the responses better than guessing"}


def probability(value: float) -> str:
    """The one way that a probability is printed. It is never rounded up to certainty, or to a threshold."""
    if math.isnan(value):
        return "–"
    if value >= 0.995:
        return ">0.99"
    if any(threshold - 0.005 <= value < threshold for threshold in (DECISIVE, SUGGESTIVE)):
        return f"{math.floor(1000 * value) / 1000:.3f}"
    return f"{value:.2f}"


def _name_model(name: str, confirmed: Collection[str]) -> str:
    """A nickname such as Use Uncertainty claims a mechanism, so only a `confirmed` model is given its own."""
    model = built_in().get(name.lower())
    return f"{name} ({model.nickname})" if model and model.nickname and name in confirmed else name


def _contenders(comparison: pd.DataFrame) -> pd.DataFrame:
    """The rows of distinct models, with their `support`. One participant's is their lead in the criterion."""
    rows = comparison[comparison["same_as"] == ""] if "same_as" in comparison else comparison
    if (by_evidence := rows["criterion"] == EVIDENCE).any():  # which the other criteria only approximate
        rows = rows[by_evidence]
    return rows.assign(support=support(rows) if rows["n_participants"].iloc[0] > 1 else -rows["sum_delta"])


def _leaders(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.loc[rows.groupby("criterion", sort=False)["support"].idxmax()]


def why_no_winner(comparison: pd.DataFrame, column: str = "model") -> str:
    """Why one condition's trials cannot tell its leading models, or families, apart. Empty if they can."""
    rows, plural = _contenders(comparison), "models" if column == "model" else "families"
    people = "" if rows["n_participants"].iloc[0] == 1 else " for at least half of the participants"
    if cause := rows["uninformative"].iloc[0]:
        return f"these trials cannot tell the {plural} apart, because{people} {_UNINFORMATIVE[cause]}"
    ties = [
        {name, *filter(None, unbeaten.split("; "))}
        for name, unbeaten in _leaders(rows)[[column, "unbeaten"]].to_numpy()
    ]
    tied = set.intersection(*ties)
    if len(tied) > 1 and tied.issuperset(_leaders(rows)[column]):
        names = joined(name for name in rows[column].unique() if name in tied)
        return f"these trials cannot tell the leading {plural} apart, because {names} fit about equally well"
    return ""


def finding(
    comparison: pd.DataFrame, where: str | None = None, column: str = "model", confirmed: Collection[str] = ()
) -> str:
    """What one condition's rows of `compare` (or one factor's of `compare_families`) show.

    `confirmed` are the models on the side of the verdict on uncertainty.
    """
    where = where or f"In {the_condition(comparison['condition'].iloc[0])}"
    rows = _contenders(comparison)
    if rows[column].nunique() == 1:
        return f"{where} there is one distinct model, {rows[column].iloc[0]}, and so nothing to compare."
    if reason := why_no_winner(comparison, column):
        who = " for this one participant" if rows["n_participants"].iloc[0] == 1 else ""
        return f"{where} the data do not decide{who}: {reason}."
    if rows["n_participants"].iloc[0] == 1:
        return _one_participant(rows, where, column)
    leaders = _leaders(rows)
    evidence = _format_support(leaders)
    if leaders[column].nunique() > 1:
        split = joined(
            f"{CRITERIA[criterion]} to {name}" for criterion, name in leaders[["criterion", column]].to_numpy()
        )
        return f"{where} the data do not decide: the criteria lean different ways, {split} (probability {evidence})."
    name, weakest = _name_model(leaders[column].iloc[0], confirmed), leaders["support"].min()
    if weakest >= DECISIVE:
        return f"{where} {name} is the most common {column}, with probability {evidence}."
    if weakest >= SUGGESTIVE:
        return (
            f"{where} {name} is probably the most common {column}, with probability {evidence}; to be "
            f"decisive it would need 0.95{' by each' * (len(leaders) > 1)}."
        )
    if leaders["support"].max() >= SUGGESTIVE:
        return f"{where} the data do not decide: {name} leads, but its probability differs by criterion, {evidence}."
    return (
        f"{where} the data do not decide: {name} leads, but is the most common {column} with probability "
        f"only {evidence}."
    )


def _one_participant(rows: pd.DataFrame, where: str, column: str) -> str:
    ranked = [own.nsmallest(2, "sum_delta") for _, own in rows.groupby("criterion", sort=False)]
    gaps = [pair["sum_delta"].diff().iloc[1] for pair in ranked]
    pairs = [tuple(pair[column]) for pair in ranked]
    leads = joined(
        ("{} leads {} ".format(*pairs[index]) if index == 0 or pairs[index] != pairs[index - 1] else "")
        + f"by {gap:.1f} in {CRITERIA[pair['criterion'].iloc[0]]}"
        for index, (pair, gap) in enumerate(zip(ranked, gaps, strict=True))
    )
    if len({pair[column].iloc[0] for pair in ranked}) > 1 or min(gaps) < STRONG:
        return f"{where} the data do not decide for this one participant: {leads}."
    return f"{where} {ranked[0][column].iloc[0]} fits this one participant best: {leads}."


def leader(comparison: pd.DataFrame) -> str:
    """The model with the most support over one condition's criteria, which may be no winner."""
    return str(_contenders(comparison).groupby("model")["support"].mean().idxmax())


def leading_fits(fits: pd.DataFrame, comparison: pd.DataFrame) -> pd.DataFrame:
    """The fits of each condition's leading model."""
    leaders = {condition: leader(rows) for condition, rows in by_condition(comparison).items()}
    return fits[fits["model"] == fits["condition"].map(leaders)]


def find_winner(comparison: pd.DataFrame, column: str = "model") -> str | None:
    """Return the model or family that `finding` names as the best, or as probably the most common."""
    rows = _contenders(comparison)
    leaders = _leaders(rows)
    if rows[column].nunique() == 1 or why_no_winner(comparison, column) or leaders[column].nunique() > 1:
        return None
    if rows["n_participants"].iloc[0] == 1:
        gaps = rows.groupby("criterion")["sum_delta"].agg(lambda deltas: np.ptp(deltas.nsmallest(2)))
        return str(leaders[column].iloc[0]) if gaps.min() >= STRONG else None
    return str(leaders[column].iloc[0]) if leaders["support"].min() >= SUGGESTIVE else None


def findings(fits: pd.DataFrame, comparison: pd.DataFrame, goodness: pd.DataFrame | None = None) -> list[str]:
    """A paragraph for each condition, from the fits, their comparison, and its leaders' `goodness_of_fit`."""
    by_evidence = (comparison["criterion"] == EVIDENCE).any()
    use = compare_uncertainty_use(fits if by_evidence else fits.drop(columns="log_evidence", errors="ignore"))
    use_rows = {row["condition"]: row for row in use.to_dict("records")}
    families = compare_families(fits, factors=[LIMIT_FACTOR])
    limit_families = by_condition(families[families["uninformative"] == ""]) if len(families) else {}
    limit_controls = (
        {row["condition"]: row for row in control_item_limit(fits).to_dict("records")} if limit_families else {}
    )
    goodness_rows = by_condition(goodness) if goodness is not None and len(goodness) else {}
    fit_rows = by_condition(fits)

    paragraphs = []
    for condition, rows in by_condition(comparison).items():
        sentences = []
        if condition in goodness_rows and not why_no_winner(rows) and misses_many(goodness_rows[condition]):
            sentences.append(_caution(goodness_rows[condition]))
        use_row = use_rows.get(condition)
        confirmed_side = {USED: USING, IGNORED: IGNORING}.get(use_row["verdict"]) if use_row else None
        sentences.append(finding(rows, confirmed=use_row[confirmed_side].split() if use_row and confirmed_side else ()))
        needs_controls = bool(use_row and use_row["better"] and not use_row["controls"])
        if condition in limit_families:
            limited_models = _with_a_limit(fit_rows[condition]) if condition in fit_rows else []
            control = limit_controls.get(condition)
            sentences.append(_describe_limit_families(limit_families[condition], limited_models, control))
            needs_controls |= control is None and find_winner(limit_families[condition], "family") == LIMITED_FAMILY
        if use_row:
            sentences.append(describe_uncertainty_use(use_row))
        if condition in fit_rows and "log_evidence" in fits and comparison["model"].nunique() > 1:
            sentences += _on_evidence(fit_rows[condition]) if by_evidence else _evidence_unused(fit_rows[condition])
        if needs_controls:
            sentences.append(suggest_controls(fits))
        paragraphs.append(" ".join(sentences))
    return paragraphs


def _describe_limit_families(
    families: pd.DataFrame, limited_models: list[str], control: Mapping[str, Any] | None
) -> str:
    """The absence of a limit is never claimed: one above the largest set size would look the same."""
    which = f" (only {joined(limited_models)})" if 0 < len(limited_models) <= _FEW else ""
    where = f"Of the models with an item limit{which} and those without,"
    winner = find_winner(families, "family")
    if winner is None:
        return finding(families, where, "family")
    if winner == LIMITED_FAMILY and control and control["holds"]:
        return f"{finding(families, where, 'family')} {describe_item_limit_control(control)}"
    leaders = _leaders(_contenders(families))
    support_text = f" (probability {_format_support(leaders)})" if leaders["n_participants"].iloc[0] > 1 else ""
    if winner == LIMITED_FAMILY:
        return f"{where} the former fit better{support_text}. {describe_item_limit_control(control)}"
    return f"{where} the latter fit better{support_text}, so these trials do not show a limit."


def _format_support(leaders: pd.DataFrame) -> str:
    return joined(f"{probability(row.support)} by {CRITERIA[row.criterion]}" for row in leaders.itertuples())


def _with_a_limit(fits: pd.DataFrame) -> list[str]:
    """Where they are few, the finding is about them more than about limits."""
    return [name for name, model in models_of(fits).items() if "limit" in model.families()]


def _claims(fits: pd.DataFrame) -> tuple[tuple[str | None, int, str], str]:
    """What one condition's evidence leads us to say, as a value to compare, and in brief."""
    comparison, use = compare(fits), compare_uncertainty_use(fits)
    rows = _contenders(comparison)
    best, verdict = _leaders(rows).iloc[0], "".join(use.get("verdict", ()))
    if best["n_participants"] > 1:
        grade, brief = (
            sum(best["support"] >= level for level in (SUGGESTIVE, DECISIVE)),
            f" with probability {probability(best['support'])}",
        )
    else:
        gap = rows["sum_delta"].nsmallest(2).diff().iloc[-1]
        grade, brief = int(gap >= STRONG), f" by {gap:.1f}"
    grade *= not why_no_winner(comparison)
    question = {UNDECIDED: " and the use of uncertainty is open", "": ""}.get(verdict, f" and uncertainty is {verdict}")
    return (best["model"] if grade else None, grade, verdict), f"{best['model']} leads{brief}{question}"


def _on_evidence(fits: pd.DataFrame) -> list[str]:
    """Whether one condition's finding holds under other priors, and whether the sampler can be trusted."""
    said = []
    if all(name in fits and has_evidence(fits.assign(log_evidence=fits[name])) for name in WIDTHS):
        usual, narrow, wide = (_claims(fits.assign(log_evidence=fits[name])) for name in ("log_evidence", *WIDTHS))
        same_sides = len({(name, verdict) for (name, _, verdict), _ in (usual, narrow, wide)}) == 1
        said.append(
            "The finding is the same with priors half and twice as wide."
            if usual[0] == narrow[0] == wide[0]
            else f"{'The strength of the' if same_sides else 'The'} finding depends on the priors: "
            f"if they are half as wide, {narrow[1]}; "
            f"if twice as wide, {wide[1]}."
        )
    if "trusted" in fits and (bad := int((fits["trusted"] == 0).sum())):
        said.append(f"The sampler's diagnostics fail for {bad} of {counted(len(fits), 'posterior')}.")
    return said


def _evidence_unused(fits: pd.DataFrame) -> list[str]:
    lacking = fits.loc[fits["log_evidence"].isna(), "model"].unique()
    return [f"The evidence is not used, because there is none for {joined(lacking)}."] if len(lacking) else []


def n_missed(goodness: pd.DataFrame) -> tuple[int, int]:
    """How many of one model's fits the test rejects, and how many it tested."""
    return int((goodness["p"] < MISFIT).sum()), int(goodness["p"].count())


def misses_many(goodness: pd.DataFrame) -> bool:
    """Whether a model misses the data of many, and of more than chance explains."""
    missed, n = n_missed(goodness)
    return bool(missed > 0 and missed >= _MANY * n and bdtrc(missed - 1, n, MISFIT) < _UNLIKELY)


def _caution(goodness: pd.DataFrame) -> str:
    missed, n = n_missed(goodness)
    return (
        f"Even the leading model, {goodness['model'].iloc[0]}, misses the data of {missed} of {n} participants in "
        f"{the_condition(goodness['condition'].iloc[0])}, so it may be only the best of a poor set."
    )
