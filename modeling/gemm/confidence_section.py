"""The memory decision variable, and the signatures of confidence in the bets."""

from functools import partial

import pandas as pd

from modeling import plots
from modeling.checks.predicted_bets import predicted_bets
from modeling.checks.signatures import signatures
from modeling.core.words import joined
from modeling.gemm.groups import Signatures
from modeling.gemm.study import MemoryStudy, add_figure_of_each
from modeling.memory.history import FEATURE_NEEDS
from modeling.memory.network import MIN_OF_EACH_OUTCOME, decision_variable
from modeling.report import figures
from modeling.report.document import Document, file_stem


def add_network(document: Document, study: MemoryStudy, seed: int, n_networks: int) -> pd.Series | None:
    if "age_difference" not in study.trials:
        document.left_out.append("The memory decision variable (the paper's figure 3E to G) needs a trial log.")
        return None
    variable, auc = decision_variable(study.trials, seed, n_networks)
    if few := [name for name in study.subjects if auc.empty or name not in set(auc["subject"])]:
        document.left_out.append(
            f"The network leaves out {joined(few)}: it needs {MIN_OF_EACH_OUTCOME} trials of each outcome."
        )
    if auc.empty:
        return None
    if lacking := [name for name in FEATURE_NEEDS if name not in study.trials]:
        document.left_out.append(f"The log cannot supply these features: {', '.join(lacking)}.")
    document.heading("Memory decision variable")
    panels = [
        partial(plots.plot_auc, auc),
        partial(
            plots.plot_outcome_rate,
            study.trials[["subject", "outcome"]].assign(mdv=variable),
            "correct",
            "mdv",
            "Memory decision variable",
        ),
    ]
    document.figure(
        "decision_variable",
        "The network against its baselines, and accuracy along its output (the paper's figure 3F and G).",
        figures.panels,
        panels,
        2,
        "",
        2.6,
    )
    document.table(
        "auc",
        "Out-of-fold area under the ROC curve.",
        auc,
        {
            "Subject": "{subject}",
            "Predictor": "{predictor}",
            "Features": "{features}",
            "Trials": "{n}",
            "AUC": "{auc:.3f}",
        },
        2,
    )
    return variable


def add_signatures(
    document: Document, study: MemoryStudy, variable: pd.Series | None, people: dict[str, Signatures], seed: int
) -> None:
    rows, mappings = dict[str, Signatures](), {}
    for name, params in study.gemm.items() if study.has_bets else ():
        own = study.subjects[name]
        if own["bet"][own["outcome"] != "invalid"].notna().any():
            ease = variable if variable is not None and variable[own.index].notna().any() else None
            observed, simulated = predicted_bets(params, own, ease, seed)
            axis = "GeMM's P(correct)" if ease is None else "Memory decision variable"
            rows[name] = (
                signatures(observed, confidence_bins=15),
                signatures(simulated, confidence_bins=15),
                axis,
                "Bet (s)",
            )
            mappings[name] = [partial(plots.plot_bet_mapping, simulated[["distance", "confidence"]])]
    if not rows:
        if people:
            document.left_out.append("The comparison with people needs bets and a fit of the model gemm.")
        return
    document.heading("Signatures of confidence")
    add_figure_of_each(
        document, "mapping", "how the model's confidence becomes a bet (the paper's figure 5).", mappings, 1
    )
    key = "Points are data ± SEM, and lines are predicted from choices alone."
    for number, (name, row) in enumerate(rows.items(), 1):
        document.figure(
            f"signatures_{file_stem(number, name)}",
            f"{name}: the three signatures (the paper's figures 5 and 6). {key}",
            figures.signatures,
            {f"Subject {name}": row},
            folded=number > 4,
        )
    points = pd.concat(
        {(name, source): row[index] for name, row in rows.items() for index, source in enumerate(("data", "model"))},
        names=["subject", "source", "row"],
    )
    columns = {
        "Subject": "{subject}",
        "Source": "{source}",
        "Signature": "{signature}",
        "Series": "{series}",
        "x": "{x:.3f}",
        "y": "{y:.3f} ± {se:.3f}",
    }
    document.table("signatures", "The points of the signatures.", points.reset_index().drop(columns="row"), columns, 4)
    if people:
        fullest = max(rows, key=lambda name: len(study.subjects[name]))
        title = f"{'Simulated subject' if document.simulated else 'Subject'} {fullest}, memory task (GeMM)"
        document.figure(
            "across_species",
            f"The subject with the most trials, beside people (pooled). {key}",
            figures.signatures,
            {title: rows[fullest]} | people,
        )
