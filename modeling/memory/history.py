"""What a subject could remember on each trial of a log. Only earlier trials ever enter it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

# The paper's features of each cued port, and the column of the log that each needs.
_OF_A_PORT = {
    "age": (),
    "seconds": ("choice_time",),
    "last_reward": ("reward",),
    "max_reward": ("reward",),
    "total_reward": ("reward",),
    "seconds_since_reward": ("choice_time", "reward"),
    "last_dwell": ("bet",),
    "total_dwell": ("bet",),
    "route_age": ("choice_branch",),
}
FEATURE_NEEDS = {
    **{f"{role}_{name}": needs for role in ("target", "distractor") for name, needs in _OF_A_PORT.items()},
    "age_difference": (),
    "same_branch": ("choice_branch",),
}
STRATEGIES = ("lit longest ago", "leftmost", "rightmost", "least visited", "most rewarded", "best last reward")


@dataclass
class _Port:
    trial: float = math.nan
    time: float = math.nan
    lit: float = -1
    visits: int = 0
    last_reward: float = 0
    max_reward: float = 0
    total_reward: float = 0
    reward_time: float = math.nan
    last_dwell: float = 0
    total_dwell: float = 0

    def visit(self, trial: int, row: Mapping[str, Any]) -> None:
        self.trial, self.time, self.visits = trial, row["choice_time"], self.visits + 1
        if not math.isnan(row["bet"]):
            self.last_dwell, self.total_dwell = row["bet"], self.total_dwell + row["bet"]
        if not math.isnan(flow := row["reward"]):
            self.last_reward, self.max_reward, self.total_reward = (
                flow,
                max(self.max_reward, flow),
                self.total_reward + flow,
            )
            self.reward_time = row["choice_time"] if flow > 0 else self.reward_time


def choices(log: pd.DataFrame, ring: Sequence[str], branches: Mapping[str, str]) -> pd.DataFrame:
    """One subject's two-cue trials on which both ages are known, with outcome, features and strategies."""
    return pd.DataFrame([row for _, epoch in log.groupby("epoch", sort=False) for row in _epoch(epoch, ring, branches)])


def _epoch(epoch: pd.DataFrame, ring: Sequence[str], branches: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    ports: dict[str, _Port] = defaultdict(_Port)
    branch_trial: dict[str | None, int] = {}
    opened = epoch["choice_time"].iloc[0]
    for trial, row in enumerate(epoch.to_dict("records")):
        cues = [cue for cue in (row["cue1"], row["cue2"]) if cue]
        if len(cues) == 2 and row["choice"] and all(ports[cue].visits for cue in cues):
            target, distractor = sorted(cues, key=lambda cue: ports[cue].trial)
            now = row["choice_time"] if math.isnan(row["start_time"]) else row["start_time"]
            features = {"age_difference": ports[distractor].trial - ports[target].trial}
            features["same_branch"] = branches.get(target) == branches.get(distractor)
            for role, cue in (("target", target), ("distractor", distractor)):
                port = ports[cue]
                since = {
                    "age": trial - port.trial,
                    "seconds": now - port.time,
                    "seconds_since_reward": now - (opened if math.isnan(port.reward_time) else port.reward_time),
                    "route_age": trial - branch_trial[branches.get(cue)],
                }
                features |= {
                    f"{role}_{name}": since[name] if name in since else getattr(port, name) for name in _OF_A_PORT
                }
            yield {
                **{name: row[name] for name in ("subject", "epoch", "row", "bet", "simulated")},
                "outcome": {target: "correct", distractor: "error"}.get(row["choice"], "invalid"),
                "latency": row["choice_time"] - row["start_time"],
                **features,
                **_strategies(target, distractor, ports, ring),
            }
        for cue in cues:
            ports[cue].lit = trial
        if row["choice"]:
            ports[row["choice"]].visit(trial, row)
            branch_trial[branches.get(row["choice"])] = trial


def _strategies(target: str, distractor: str, ports: Mapping[str, _Port], ring: Sequence[str]) -> dict[str, float]:
    """The chance that each strategy picks the target: 1, 0, or a half for a tie."""
    old, new = ports[target], ports[distractor]
    left = len(ring) / 2 - (ring.index(distractor) - ring.index(target)) % len(ring)
    leads = (
        new.lit - old.lit,
        left,
        -left,
        new.visits - old.visits,
        old.total_reward - new.total_reward,
        old.last_reward - new.last_reward,
    )
    return {name: 0.5 if lead == 0 else float(lead > 0) for name, lead in zip(STRATEGIES, leads, strict=True)}
