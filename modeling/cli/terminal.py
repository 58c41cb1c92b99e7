"""What wm-model prints."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from modeling.cli.console import number, say, show_table
from modeling.comparison.effects import effects
from modeling.comparison.findings import probability, why_no_winner
from modeling.comparison.tables import support
from modeling.core.catalogue import list_models
from modeling.core.fits_table import CRITERIA
from modeling.core.words import counted, joined, titled
from modeling.inference.sampling.posteriors import doubts
from modeling.observers.data import designs_by_condition
from modeling.results.folder import Prepared
from participants.account import Reading
from participants.other_columns import other_columns
from participants.subsets import Subset
from participants.trial_table import KEYS, by_condition, is_simulated, summarise


def show_reading(reading: Reading, subset: Subset) -> None:
    trials = subset.of(reading.trials)
    summary = summarise(trials)
    texts = summary.assign(
        text=[
            f"{n:,} trials, {right:.1%} correct"
            for n, right in zip(summary["n_trials"], summary["accuracy"], strict=True)
        ]
    )
    table = texts.pivot(index="participant", columns="condition", values="text").fillna("-")
    kind = "simulated " if is_simulated(trials) else ""
    people = counted(len(table), f"{kind}participant")
    title = f"Read {len(trials):,} trials of {people} from {counted(len(reading.files), 'file')}"
    show_table(title, ["Participant", *map(titled, table.columns)], table.itertuples())
    if str(subset):
        say(f"These are the subset ({subset}) of {len(reading.trials):,} trials.")
    for condition, designs in designs_by_condition(trials).items():
        say(f"{titled(condition)}: {'. For others: '.join(designs)}.")
    for note in (*reading.set_aside, *reading.other_tables):
        say(f"Note: {note}", "yellow")
    if passed := reading.passed_over:
        say(f"Passed over {counted(len(passed), 'file')} in all, such as {passed[0]}.", "dim")


def show_prepared(prepared: Prepared) -> None:
    if kept := other_columns(prepared.work.trials):
        say(f"Other columns that are kept: {', '.join(kept)}.", "dim")
    for note in prepared.notes:
        say(f"Note: {note}", "yellow")


def show_check(checked: pd.DataFrame, trials: pd.DataFrame) -> None:
    for condition, own in by_condition(checked[checked["left_out"] == ""]).items():
        rows = [
            [
                row.model + f" (= {row.same_as})" * bool(row.same_as),
                f"{row.n_params:.0f}: {row.parameters}",
                row.uninformed or "-",
                row.loose or "-",
            ]
            for row in own.itertuples()
        ]
        show_table(
            f"{titled(condition)}: what would be fitted",
            ["Model", "Parameters", "Not informed", "Loosely informed"],
            rows,
            4,
        )
    if (checked["left_out"] != "").all():
        say("No model applies, so nothing would be fitted.")
        return
    say("\nA parameter that is not informed changes nothing, or only trades off against others: hold it with --fix.")
    say("One that is loosely informed will have a wide interval for most people. Their trials may differ from these.")
    absent = {
        "j_low, with one reliability": not (trials["n_high"] < trials["set_size"]).any(),
        "alpha, with one set size": trials["set_size"].nunique() == 1,
    }
    if any(absent.values()):
        say(f"The design has no use for {'; or for '.join(words for words, so in absent.items() if so)}.")


def show_effects(fits: pd.DataFrame) -> None:
    """What any formulas found, with a paragraph for the leading model."""
    if (table := effects(fits)).empty:
        return
    for condition, own in by_condition(table).items():
        rows = [
            [
                row.model,
                "log " * (row.scale == "log") + row.parameter,
                row.term,
                number(row.estimate, ".3g"),
                f"{number(row.low, '.3g')} to {number(row.high, '.3g')}" if np.isfinite(row.low) else "-",
                number(row.p, ".2g"),
                row.verdict,
            ]
            for row in own.itertuples()
        ]
        header = ["Model", "Parameter", "Term", "Estimate", "95% interval", "p", "Verdict"]
        show_table(f"{titled(condition)}: effects over {counted(own['n'].max(), 'participant')}", header, rows, 3)
        say(f"\n{table.findings_by_condition[condition]}")


def show_models() -> None:
    for task, own in list_models().groupby("task", sort=False):
        rows = own[["model", "parameters", "sets", "source"]].to_numpy()
        show_table(f"Models of {task}", ["Model", "Parameters", "Sets", "Source"], rows, 4)
    say(
        "\nA design leaves out the parameters that it has no use for. Three or more reliabilities give j_1, j_2, ...\n"
        "The set default is paper, and where set size varies or changes are all-or-none, rivals too.\n"
        "It also fits the controls that a claim about a mechanism needs.\n"
        "Add +K to an observer for an item limit (k). Add +bias to any model of change detection for a biased lapse\n"
        "(lapse_bias), or +pull for a pull towards the last response (pull), as in VVO+K+pull or paper+K."
    )


def show_fits(fits: pd.DataFrame) -> bool:
    """Say how the fits went, and whether all succeeded."""
    done = fits[fits["error"] == ""]
    say(
        f"\n{counted(len(done), 'fit')}: {done['converged'].sum()} converged, {(done['n_agreed'] > 1).sum()} reached "
        f"from more than one start, {(done['at_bound'] != '').sum()} with a parameter on a bound."
    )
    return show_failures(fits, KEYS)


def show_failures(fits: pd.DataFrame, who: list[str]) -> bool:
    """Name each fit that failed, and say whether all succeeded."""
    failed = fits[fits["error"] != ""]
    for (name, *condition, error), own in failed.groupby([*who, "error"]):
        say(
            f"FAILED: {', '.join(own['model'])} for {name}{''.join(f' ({text})' for text in condition)}: {error}", "red"
        )
    return failed.empty


def show_sampled(evidence: pd.DataFrame) -> bool:
    """Say how the sampling went, and whether every posterior was found."""
    if len(done := evidence[evidence["error"] == ""]):
        worst = done["log_evidence_se"].max()
        say(f"Sampled {counted(len(done), 'posterior')}. The largest standard error of a log evidence is {worst:.2f}.")
    for doubt in doubts(evidence):
        say(f"{doubt} Try more --draws.", "yellow")
    return show_failures(evidence, KEYS)


def show_population(summary: pd.DataFrame) -> None:
    for condition, own in by_condition(summary).items():
        rows = [
            (
                row.parameter,
                row.term,
                "own units",
                *(f"{value:.3g}" for value in (row.value, row.value_low, row.value_high)),
            )
            if pd.notna(row.value)
            else (
                row.parameter,
                row.term,
                row.scale,
                *(number(value, ".3g") for value in (row.estimate, row.low, row.high)),
            )
            for row in own.itertuples()
        ]
        show_table(titled(condition), ["Parameter", "Term", "Scale", "Estimate", "2.5%", "97.5%"], rows)


def show_comparison(comparison: pd.DataFrame, said: Iterable[str]) -> None:
    """A table for each condition of `compare`, then the findings."""
    for condition, own in by_condition(comparison).items():
        people, by_criterion = own["n_participants"].iloc[0], dict(list(own.groupby("criterion", sort=False)))
        ranked = people > 1 and not why_no_winner(own)
        columns = {"Model": own["model"].unique()}
        for criterion, rows in by_criterion.items():
            label, marks = CRITERIA[criterion], np.where(ranked & (support(rows) == support(rows).max()), "*", " ")
            columns[f"Δ{label}"] = [f"{value:.0f}" for value in rows["sum_delta"]]
            if people > 1:
                twins = np.where(rows["same_as"] == "", rows["pxp"].map(probability), "=" + rows["same_as"])
                columns[f"pxp {label}"] = [text + mark for text, mark in zip(twins, marks, strict=True)]
                columns[f"exact {label}"] = rows["xp_exact"].map(probability)
        risks = joined(f"{rows['bor'].iloc[0]:.2g} by {CRITERIA[name]}" for name, rows in by_criterion.items())
        title = f"{titled(condition)}: {counted(people, 'participant')}" + f", omnibus risk {risks}" * int(people > 1)
        show_table(title, [name.replace(" ", "\n") for name in columns], zip(*columns.values(), strict=True))
    references = " or ".join(comparison["reference"].unique())
    say(f"\nΔ is summed over participants, from {references}: lower is better, and above 0 is worse than it.")
    if comparison["n_participants"].max() > 1:
        say("pxp is the probability that a model is the most common: higher is better, and * marks any leader.")
        say("exact is the exceedance probability without the variational approximation.")
    say("\n".join(["", *said]))


def show_power(tables: Mapping[str, pd.DataFrame]) -> None:
    if "ranking" in tables:
        rows = [
            (
                own.study,
                own.condition,
                own.participants,
                own.trials,
                f"{own.power:.2f} ± {own.se:.2f}",
                f"{own.hours:,.0f}",
            )
            for own in tables["ranking"].itertuples()
        ]
        show_table("The best first", ["Study", "Condition", "Participants", "Trials", "Power", "Hours"], rows, 2)
        return
    power = tables["power"]
    texts = power.assign(text=[f"{row.power:.2f} ± {row.se:.2f} ({row.hours:,.0f} h)" for row in power.itertuples()])
    for (condition, criterion), own in texts.groupby(["condition", "criterion"]):
        table = own.pivot(index="participants", columns="trials", values="text")
        title = f"{titled(condition)}, {CRITERIA[criterion]}: the chance that {own['target'].iloc[0]} wins"
        show_table(title, ["Participants", *(f"{n:,} trials" for n in table.columns)], table.itertuples())
