"""The tables of a model comparison, for people and for rats alike."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from modeling import plots
from modeling.comparison.findings import finding, probability, why_no_winner
from modeling.comparison.item_limit import LIMIT_FACTOR, control_item_limit
from modeling.comparison.mechanism_text import describe_nuisances
from modeling.comparison.ranking import ranking
from modeling.comparison.tables import compare_families
from modeling.comparison.ties import STRONG
from modeling.comparison.uncertainty_use import compare_uncertainty_use
from modeling.core.effect_text import COEFFICIENT, OUTDATED_EFFECTS
from modeling.core.fits_table import CRITERIA, EVIDENCE
from modeling.core.words import the_condition, titled
from modeling.plots.models import MAX_LABELLED
from modeling.report import figures
from modeling.report.analysis import Analysis
from modeling.report.cells import Column, format_controlled_effect, format_effect, p_value
from modeling.report.document import Document
from participants.trial_table import by_condition

SUM = "{sum_delta:.0f} [{sum_delta_low:.0f}, {sum_delta_high:.0f}]"


# A family that wins under these factors may only mimic a nuisance, so the findings alone put them in words.
_MECHANISM_FACTORS = ("inference", "match", LIMIT_FACTOR)
_CONTROL_COLUMNS: dict[str, Column] = {
    "Condition": "{condition}",
    "Controlled": lambda row: describe_nuisances(row["controls"]),
}


def _across_criteria(
    rows: pd.DataFrame, keys: list[str], templates: dict[str, str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """One row for each key, with each criterion's values side by side, and the columns that show them."""
    fields = [name for name in rows if any(f"{{{name}:" in template for template in templates.values())]
    wide, columns = rows[keys].drop_duplicates(), dict[str, Column]()
    for criterion, own in rows.groupby("criterion", sort=False):
        wide = wide.merge(own[keys + fields].rename(columns={name: f"{criterion}_{name}" for name in fields}), on=keys)
        columns |= {
            header.format(CRITERIA[criterion]): text.replace("{", f"{{{criterion}_")
            for header, text in templates.items()
        }
    return wide, columns


def _model_name(row: Mapping[str, Any]) -> str:
    return f"{row['model']} (= {row['same_as']})" if row["same_as"] else str(row["model"])


def add_study_comparison(document: Document, analysis: Analysis) -> None:
    if (fits := analysis.fits)["model"].nunique() == 1:
        document.left_out.append("Model comparisons need more than one model.")
        return
    if key := analysis.model_key:
        document.paragraph(key)
    height = max(1.3 + 0.14 * min(fits["participant"].nunique(), MAX_LABELLED), 2.2)
    caption = (
        "Who is best fitted by what: how far each model is behind each participant's lowest AICc. A dot marks a model "
        f"that leads by at least {STRONG}, and rings mark models that tie."
    )
    document.figure("heat_map", caption, figures.side_by_side, plots.plot_heat_map, by_condition(fits), height)
    add_comparison(document, fits, analysis.comparison)
    with document.folded("Models that use uncertainty, against those that ignore it"):
        _add_uncertainty_use(document, compare_uncertainty_use(fits))
    with document.folded("Families of models"):
        _add_families(document, compare_families(fits))
        _add_item_limit_control(document, control_item_limit(fits))


def add_comparison(document: Document, fits: pd.DataFrame, comparison: pd.DataFrame) -> None:
    """One table for each condition, with the details folded under them."""
    fits_in = by_condition(fits)
    for condition, own in by_condition(comparison).items():
        _add_ranking(document, condition, fits_in[condition], own)
    with document.folded("Differences and probabilities in full"):
        _add_details(document, comparison)


def _add_ranking(document: Document, condition: str, fits: pd.DataFrame, comparison: pd.DataFrame) -> None:
    table, n_people = ranking(fits, comparison), comparison["n_participants"].iloc[0]
    twins = table[table["same_as"] != ""].groupby("same_as")["model"].agg(" = ".join)
    criteria = {name: CRITERIA[name] for name in comparison["criterion"].unique()}
    columns: dict[str, Column] = {
        "Model": lambda row: " = ".join([row["model"], *twins.reindex([row["model"]]).dropna()])
    }
    said = [f"{titled(condition)}: the models, in order of AICc."]
    if n_people > 1:
        columns["Best for"] = "{n_best}"
        columns["Tied for"] = "{n_tied}"
        said.append(
            f"“Best for” counts those of the {n_people} for whom the model leads by at least {STRONG} in AICc. "
            "“Tied for” counts those for whom it is one of several that are nearer than that to the lowest."
        )
    if n_people > 1 and not why_no_winner(comparison):
        columns |= {f"P, {label}": partial(_support, f"{name}_support") for name, label in criteria.items()}
        said.append(
            "P is the probability that it is the most common model: the lower of the protected and the exact "
            "exceedance probability, left blank under 0.005."
        )
    columns |= {f"Δ{label}": SUM.replace("{", f"{{{name}_") for name, label in criteria.items()}
    summed = ", summed, with its bootstrap 95% interval" if n_people > 1 else ""
    said.append(f"Δ is the difference from {table['reference'].iloc[0]}{summed}. Lower is better.")
    distinct, columns["Parameters"] = table[table["same_as"] == ""], "{n_params}"
    document.table(f"comparison_{condition}", " ".join(said), distinct, columns, folded=False)


def _support(column: str, row: Mapping[str, Any]) -> str:
    return probability(row[column]).replace("0.00", "")


def _add_details(document: Document, comparison: pd.DataFrame) -> None:
    groups = by_condition(comparison[comparison["n_participants"] > 1])
    ranked = {condition: own for condition, own in groups.items() if not why_no_winner(own)}
    for condition in [condition for condition in groups if condition not in ranked]:
        document.paragraph(
            f"{titled(condition)}: no model wins, so a high probability below is no evidence for one. It can "
            "come from the numbers of parameters alone."
        )
    if ranked:
        document.figure(
            "pxp",
            "Protected exceedance probability (pxp) of each distinct model. Lines span its values with everyone and "
            "with each participant left out in turn. Diamonds are the exact exceedance probability.",
            figures.side_by_side,
            plots.plot_pxp,
            ranked,
            3.0,
        )
    for condition, own in by_condition(comparison).items():
        if condition not in groups:
            document.left_out.append(
                f"Group model selection and bootstrap intervals ({condition}) need more than one participant."
            )
        where, reference = titled(condition), own["reference"].iloc[0]
        risks = ", ".join(
            f"{rows['bor'].iloc[0]:.2g} ({CRITERIA[name]})" for name, rows in own.groupby("criterion", sort=False)
        )
        tables = {
            "differences": (
                f"{where}: differences from {reference} over participants, with bootstrap 95% intervals. "
                f"Positive values favour {reference}.",
                {"Summed Δ{}": SUM, "Median Δ{}": SUM.replace("sum", "median").replace(".0f", ".1f")},
            ),
            "pxp": (
                f"{where}: pxp, its range with everyone and with any one participant left out, and the variational "
                f"and exact exceedance probabilities. Omnibus risk: {risks}. Identical models count once.",
                {
                    "pxp, {}": "{pxp:p} [{pxp_loo_min:p}, {pxp_loo_max:p}]",
                    "xp, {}": "{xp:p}",
                    "Exact, {}": "{xp_exact:p}",
                },
            ),
            "frequencies": (
                f"{where}: the expected frequency of each model in the population.",
                {"{}": "{frequency:.2f}"},
            ),
        }
        for name, (caption, templates) in list(tables.items())[: 3 if condition in groups else 1]:
            wide, columns = _across_criteria(own, ["model", "same_as"], templates)
            document.table(f"{name}_{condition}", caption, wide, {"Model": _model_name} | columns)


def _add_uncertainty_use(document: Document, use: pd.DataFrame) -> None:
    by_evidence = {"Δevidence": SUM.replace("sum_delta", EVIDENCE)} if EVIDENCE in use else {}
    document.table(
        "uncertainty_use",
        "Each participant's best model that ignores uncertainty, less their best that uses it, summed, with bootstrap "
        "95% intervals. Positive values favour using it. "
        + (
            "The evidence is averaged over each kind's models. A verdict needs a lead in both evidence and deviance."
            if by_evidence
            else "A verdict needs a lead in both AICc and deviance."
        ),
        use,
        {
            "Condition": "{condition}",
            "Using": "{using}",
            "Ignoring": "{ignoring}",
            "Verdict": "{verdict}",
            "ΔAICc": SUM.replace("sum_delta", "aicc"),
            "ΔDeviance": SUM.replace("sum_delta", "deviance"),
            **by_evidence,
        },
        4,
    )
    if len(use):
        document.table(
            "uncertainty_use_controlled",
            "The same, with nuisance parameters given to the models of both kinds. A verdict needs these leads too.",
            use[use["controls"] != ""],
            {
                **_CONTROL_COLUMNS,
                "ΔAICc": SUM.replace("sum_delta", "controlled_aicc"),
                "ΔDeviance": SUM.replace("sum_delta", "controlled_deviance"),
            },
            2,
        )


def _add_item_limit_control(document: Document, controls: pd.DataFrame) -> None:
    caption = (
        "Each participant's best model with no item limit but with nuisance parameters, less their best with a limit, "
        "summed, with its bootstrap 95% interval. Positive values favour a limit."
    )
    columns = {**_CONTROL_COLUMNS, "ΔAICc": SUM.replace("sum_delta", "aicc")}
    document.table("item_limit_controlled", caption, controls, columns, 2)


def _add_families(document: Document, families: pd.DataFrame) -> None:
    for condition, own in by_condition(families).items() if len(families) else ():
        if own["n_participants"].iloc[0] > 1 and not own["uninformative"].iloc[0]:
            by_factor = own[~own["factor"].isin(_MECHANISM_FACTORS)].groupby("factor", sort=False)
            said = [finding(rows, f"By {factor},", "family") for factor, rows in by_factor]
            document.paragraph(
                f"Families in {the_condition(condition)}, as fitted and with no controls. Whether uncertainty is used, "
                f"or items are limited, is judged in the finding and not by this table. {' '.join(said)}".strip()
            )
        templates = {"Log ratio, {}": SUM}
        if own["n_participants"].iloc[0] > 1:
            templates |= {"pxp, {}": "{pxp:p}", "Exact, {}": "{xp_exact:p}"}
        wide, columns = _across_criteria(own, ["factor", "family"], templates)
        document.table(
            f"families_{condition}",
            f"{titled(condition)}: families of models, with equal prior weight. The summed log evidence ratio "
            "is positive where the factor's first family is better.",
            wide,
            {"Factor": "{factor}", "Family": "{family}"} | columns,
            2,
        )


def add_effects(document: Document, effects: pd.DataFrame) -> None:
    if effects.empty:
        return
    columns: dict[str, Column] = {
        "Condition": "{condition}",
        "Model": "{model}",
        "Parameter": "{parameter}",
        "Term": "{term}",
        "Verdict": "{verdict}",
        "n": "{n}",
        "Effect": format_effect,
        "p": p_value,
        "Controlled": format_controlled_effect,
        "p, controlled": lambda row: p_value({"p": row["p_controlled"]}),
        "AICc gained": "{aicc_gain:.0f}",
        "BIC gained": "{bic_gain:.0f}",
    }
    caption = (
        "Each contrast over participants: its Hodges-Lehmann average, 95% interval and Wilcoxon signed-rank test. An "
        "effect marked × multiplies the parameter. The controlled fit lets the other parameters vary too. The gains "
        "are summed, and are of all a model's formulas together over the same model with none."
    )
    if (effects["kind"] == COEFFICIENT).any():
        caption += f" {OUTDATED_EFFECTS}"
    document.table("effects", caption, effects, columns, 5)
