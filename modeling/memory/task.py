"""Simulated agents at the rat task."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeling.memory.recall import GEMM, RAT_D
from participants.errors import InputError
from stimuli.recency.rules import EPOCH_TRIALS, PORTS, Epoch, reward

AGENTS = ("gemm", "lit longest ago")
MAX_TRIALS = 2_000_000


def bet_of(confidence: float, rng: np.random.Generator) -> float:
    """A simulated agent's, in seconds."""
    return (1 + 8 * confidence / (confidence + 3)) * rng.lognormal(0, 0.1)


def simulate(
    params: Mapping[str, float] = RAT_D,
    *,
    n_subjects: int = 1,
    n_epochs: int = 50,
    n_trials: int = EPOCH_TRIALS,
    invalid_rate: float = 0.03,
    agent: str = "gemm",
    seed: int = 0,
) -> pd.DataFrame:
    """A trial log with `n_trials` choices in each epoch, after one cued visit to every port.

    The agent's bets rise with its confidence, with some noise, and are short after an invalid choice.
    """
    if agent not in AGENTS:
        raise InputError(f"There is no agent {agent!r}. Choose from {', '.join(AGENTS)}.")
    if (
        min(n_subjects, n_epochs, n_trials) < 1
        or n_subjects * n_epochs * n_trials > MAX_TRIALS
        or not 0 <= invalid_rate <= 1
    ):
        raise InputError(f"A simulated log has from 1 to {MAX_TRIALS:,} trials, and an invalid rate from 0 to 1.")
    if not (np.isfinite(values := GEMM.vector(params)).all() and (values >= 0).all()):
        raise InputError("b0, b1 and b2 must be numbers of at least 0.")
    rows = [
        {"subject": f"sim{subject + 1}", "epoch": epoch + 1, **row, "simulated": 1}
        for subject in range(n_subjects)
        for epoch in range(n_epochs)
        for row in _epoch(params, n_trials, invalid_rate, agent, np.random.default_rng([seed, subject, epoch]))
    ]
    return pd.DataFrame(rows).round(3)


def _epoch(
    params: Mapping[str, float], n_trials: int, invalid_rate: float, agent: str, rng: np.random.Generator
) -> list[dict[str, object]]:
    epoch, lit, clock = Epoch(rng), np.zeros(len(PORTS), int), 0.0
    rows: list[dict[str, object]] = []
    for trial in range(len(PORTS) + n_trials):
        ages, cues = epoch.ages, epoch.cue()
        if epoch.is_opening:
            choice, confidence = cues[0], rng.exponential(3)
        else:
            if agent == "gemm":
                recalled = GEMM.recall(params, ages[cues].astype(float), rng)
            else:
                recalled = trial - lit[cues] + rng.random(2) / 2  # ties fall at random
            choice, confidence = cues[recalled.argmax()], np.ptp(recalled)
            if rng.random() < invalid_rate:
                choice, confidence = (
                    rng.choice([port for port in range(len(PORTS)) if port not in cues]),
                    rng.exponential(0.2),
                )
        bet, latency = bet_of(confidence, rng), rng.lognormal(1.2, 0.35)
        flow = float(reward(bet)) * (choice == cues[ages[cues].argmax()])
        rows.append(
            {f"cue{number}": PORTS[cues[number - 1]] if number <= len(cues) else "" for number in (1, 2)}
            | {"choice": PORTS[choice], "bet": bet, "start_time": clock, "choice_time": clock + latency, "reward": flow}
            | {"choice_branch": choice // 2 + 1}
        )
        clock += latency + bet + flow + rng.lognormal(2.8, 0.4)
        lit[cues] = trial
        epoch.visit(choice)
    return rows
