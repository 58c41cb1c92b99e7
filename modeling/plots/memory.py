"""The rat task and its generative memory model."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from modeling.checks.signatures import binned
from modeling.memory.recall import GEMM
from modeling.memory.trial_types import span
from modeling.plots.style import BLUE, GREY, MARKERS, ORANGE, PALETTE, VERMILION, axes, literal, ordered_colours

_OUTCOMES = {"correct": (BLUE, "-"), "error": (VERMILION, "--"), "invalid": (ORANGE, ":")}


def plot_epoch_accuracy(trials: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One subject's accuracy in each epoch."""
    ax, epochs = axes(ax), (trials["outcome"] == "correct").groupby(trials["epoch"], sort=False)
    ax.errorbar(np.arange(len(epochs)) + 1, epochs.mean(), epochs.sem(), fmt="o", color=BLUE, linewidth=0.6)
    ax.axhline(0.5, color=GREY, linestyle=":", label="Guessing between the cues")
    ax.set(xlabel="Epoch", ylabel="Proportion correct", ylim=(0, 1.02))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.legend(loc="lower left")
    return ax


def plot_bets(trials: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The distribution of bets after each outcome, with its mean as a triangle."""
    ax, bets = axes(ax), trials.dropna(subset="bet")
    edges = np.histogram_bin_edges(bets["bet"], 20)
    for outcome, own in bets.groupby("outcome"):
        color, line = _OUTCOMES[outcome]
        ax.stairs(
            np.histogram(own["bet"], edges, density=True)[0],
            edges,
            color=color,
            linestyle=line,
            linewidth=1.2,
            label=outcome.capitalize(),
        )
        ax.plot(own["bet"].mean(), 0, "^", color=color, markersize=6, clip_on=False)
    ax.set(xlabel="Bet (s)", ylabel="Density")
    ax.legend()
    return ax


def plot_outcome_rate(trials: pd.DataFrame, outcome: str, against: str, label: str, ax: Axes | None = None) -> Axes:
    """Each subject's proportion of `outcome` in ten even bins of the column `against`."""
    ax = axes(ax)
    for index, (subject, own) in enumerate(trials.dropna(subset=against).groupby("subject")):
        bins = binned(own[against].to_numpy(), (own["outcome"] == outcome).to_numpy(float), 10)
        color, marker = PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
        ax.errorbar(bins["x"], bins["y"], bins["se"], label=literal(f" {subject}"), color=color, marker=marker)
    ax.set(xlabel=label, ylabel=f"Proportion {outcome}")
    if 1 < trials["subject"].nunique() <= len(PALETTE):
        ax.legend(title="Subject")
    return ax


def plot_accuracy_grid(cells: pd.DataFrame, column: str = "observed", ax: Axes | None = None) -> Axes:
    """Percent correct by the two ages, from the `observed` or `predicted` error rates of one subject."""
    ax = axes(ax)
    table = 1 - cells.pivot(index="target_age", columns="distractor_age", values=column)
    oldest = cells.pivot(index="target_age", columns="distractor_age", values="oldest_target").ffill()
    covered = table.ffill().where(oldest.ge(table.index, axis=0))  # a pooled type spans several rows
    ax.pcolormesh(covered.to_numpy(), cmap="viridis", vmin=0.4, vmax=1)
    for row, place in np.argwhere(table.notna().to_numpy()):
        value, height = table.iloc[row, place], (table.index[row:] <= oldest.iloc[row, place]).sum()
        color, size = "black" if value > 0.75 else "white", min(8, 100 / max(table.shape))
        ax.text(place + 0.5, row + height / 2, f"{100 * value:.0f}", ha="center", va="center", color=color, size=size)
    ax.set_xticks(np.arange(table.shape[1]) + 0.5, list(_by_distractor(cells)))
    ends = np.minimum(oldest.max(axis=1), np.append(table.index[1:] - 1, np.inf))
    ax.set_yticks(np.arange(len(table)) + 0.5, list(map(span, table.index, ends)))
    ax.set(xlabel="Distractor age", ylabel="Target age", title=f"{column.capitalize()} % correct")
    return ax


def plot_error_rates(cells: pd.DataFrame, ax: Axes | None = None, *, top: float = 0) -> Axes:
    """Observed error rates ± SE, over the model's. The axis has room for a rate of `top` too."""
    ax, groups = axes(ax), _by_distractor(cells)
    for (age, own), color, marker in zip(groups.items(), ordered_colours(len(groups)), cycle(MARKERS)):
        x = own["mean_target_age"]
        ax.plot(x, own["predicted"], "_-"[len(own) > 1], color=color, alpha=0.5, linewidth=2.2, markersize=9, mew=2.2)
        ax.errorbar(x, own["observed"], own["se"], color=color, marker=marker, linestyle="", label=age)
    top = max(top, (cells["observed"] + cells["se"].fillna(0)).max(), 0.01) * (1.3 + 0.15 * -(-len(groups) // 3))
    ax.set(xlabel="Target age", ylabel="Error rate", ylim=(0, top))
    ax.legend(title="Distractor age", ncols=3, columnspacing=0.5, handletextpad=0, loc="upper center")
    return ax


def _by_distractor(cells: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {span(*ages): own for ages, own in cells.groupby(["distractor_age", "oldest_distractor"])}


def plot_recalled_ages(
    params: Mapping[str, float], ax: Axes | None = None, *, ages: Sequence[float] = (1, 2, 3, 4)
) -> Axes:
    """The GeMM's densities of recalled age, for these true `ages`."""
    ax, x = axes(ax), np.linspace(0.0025, 1.75, 400) * max(ages)
    for age, color in zip(ages, ordered_colours(len(ages)), strict=True):
        mean, variance = GEMM.moments(GEMM.vector(params), np.array([float(age)]))
        density = np.exp(-((np.log(x) - mean) ** 2) / (2 * variance)) / (x * np.sqrt(2 * np.pi * variance))
        ax.plot(x, density, color=color, label=f"{age:g}")
    ax.set(xlabel="Recalled age (trials)", ylabel="Density")
    ax.legend(title="True age")
    return ax


def plot_recalled_difference(
    params: Mapping[str, float], ax: Axes | None = None, *, distractor: float = 1, target: float = 4
) -> Axes:
    """Recalled age of a `target` less that of a `distractor`. Its size is the confidence."""
    ax, rng, step = axes(ax), np.random.default_rng(0), target / 20
    older, younger = (GEMM.recall(params, np.full(200_000, float(age)), rng) for age in (target, distractor))
    counts, edges = np.histogram(older - younger, step * np.arange(-15, 51))
    density = counts / (step * len(older))
    ax.stairs(density[15:], edges[15:], fill=True, color=BLUE, label="Correct")
    ax.stairs(density[:15], edges[:16], fill=True, color=VERMILION, label="Error")
    ax.set(xlabel=f"Recalled difference, ages {target:g} and {distractor:g}", ylabel="Density")
    ax.legend()
    return ax


def plot_auc(auc: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Out-of-fold AUC of each predictor: a bar for the mean, and a point for each subject."""
    ax, means = axes(ax), auc.groupby("predictor", sort=False)["auc"].mean()
    ax.bar(range(len(means)), means, color=BLUE, alpha=0.6)
    ax.plot(means.index.get_indexer(auc["predictor"]), auc["auc"], "o", color="black")
    ax.set_xticks(range(len(means)), [name.replace(", ", ",\n") for name in means.index])
    ax.set(ylabel="Out-of-fold AUC", ylim=(0, 1))
    return ax


def plot_bet_mapping(simulated: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The monotonic map from the model's confidence to one subject's bets."""
    ax, points = axes(ax), simulated[["distance", "confidence"]].quantile(np.linspace(0, 0.99, 100))
    ax.plot(points["distance"], points["confidence"], color=BLUE)
    ax.set(xlabel="Model confidence", ylabel="Bet (s)", title="Rank mapping")
    return ax


def plot_groups(values: pd.DataFrame, label: str, by: str, ax: Axes | None = None) -> Axes:
    """A point for each subject of each `group`, and the group's mean `value` ± SEM, for each value of `by`."""
    ax, groups = axes(ax), values["group"].unique()
    kinds = values[by].unique()
    for index, group in enumerate(groups):
        for place, kind in enumerate(kinds):
            own = values.loc[(values["group"] == group) & (values[by] == kind), "value"].dropna()
            x, color = place + (index + 1) / (len(groups) + 1) - 0.5, PALETTE[index % len(PALETTE)]
            ax.plot(x + np.linspace(-0.04, 0.04, len(own)), own, "o", color=color, alpha=0.35, mew=0)
            name = literal(f" {group}") * (place == 0)
            ax.errorbar(x, own.mean(), own.sem(), color=color, marker=MARKERS[index % len(MARKERS)], ms=5, label=name)
    ax.set_xticks(range(len(kinds)), kinds)
    ax.set(xlim=(-0.5, len(kinds) - 0.5), ylabel=label)
    ax.set_ylim(*np.multiply((-0.03, 1 + 0.12 * len(groups)), ax.get_ylim()[1]))
    ax.legend(handletextpad=0, loc="upper right")
    return ax
