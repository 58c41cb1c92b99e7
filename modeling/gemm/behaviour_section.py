"""Choices and bets, before any model: the paper's figure 2 and its controls."""

from functools import partial
from typing import Any

from modeling import plots
from modeling.core.words import counted
from modeling.gemm.study import MemoryStudy, add_figure_of_each
from modeling.memory.bets import bet_statistics, latency_regression, strategy_agreement
from modeling.memory.history import STRATEGIES
from modeling.report.cells import Column, p_value
from modeling.report.document import Document


def add_behaviour(document: Document, study: MemoryStudy) -> None:
    trials = study.trials
    if not study.has_bets:
        document.left_out.append("The analyses of bets are left out: these data have none.")
    if not (logged := STRATEGIES[0] in trials):
        document.left_out.append("Accuracy by epoch and the control for other strategies need a trial log.")
    if not (logged or study.has_bets):
        return
    document.heading("Choices and bets")
    drawers: dict[str, list[Any]] = {}
    for name, own in study.subjects.items():
        panels = [partial(plots.plot_epoch_accuracy, own)] if logged and own["epoch"].notna().any() else []
        if study.has_bets and own["bet"].notna().any():
            outcomes = [outcome for outcome in ("correct", "invalid") if outcome in set(own["outcome"])]
            panels += [
                partial(plots.plot_bets, own),
                *(partial(plots.plot_outcome_rate, own, outcome, "bet", "Bet (s)") for outcome in outcomes),
            ]
        drawers |= {name: panels} if panels else {}
    add_figure_of_each(
        document,
        "behaviour",
        "accuracy and bets, mean ± SEM (the paper's figure 2). Triangles mark mean bets.",
        drawers,
        2,
    )
    if study.has_bets:
        tests = bet_statistics(trials)
        longer = tests[tests["test"] == "correct > error"]["p"] < 0.05
        document.findings.append(
            f"Bets are longer on correct choices than on errors in {longer.sum()} of "
            f"{counted(len(longer), 'subject')} (p < 0.05)."
        )
        columns: dict[str, Column] = {
            "Subject": "{subject}",
            "Test": "{test}",
            "Mean bets (s)": "{first:.2f}, {second:.2f}",
            "Trials": "{n_first}, {n_second}",
            "p": p_value,
        }
        document.table(
            "bets",
            "One-sided rank-sum tests of bets. Fast and slow choices are split at the median latency.",
            tests,
            columns,
            2,
        )
        if "latency" in trials:
            document.table(
                "latency",
                "Bets regressed on the latency of the choice.",
                latency_regression(trials),
                {"Subject": "{subject}", "Slope": "{slope:.3f}", "R²": "{r2:.3f}", "p": p_value},
            )
        else:
            document.left_out.append("The latency control needs start_time and choice_time.")
    if logged:
        columns = {
            "Subject": "{subject}",
            "Strategy": "{strategy}",
            "Agrees": "{agreement:.1%}",
            "The rule agrees": "{rule:.1%}",
            "p": p_value,
        }
        document.table(
            "strategies",
            "How often choices agree with other strategies, and with the true rule.",
            strategy_agreement(trials),
            columns,
            2,
        )
