"""The paper's tests of time bets, and its control for other strategies."""

import numpy as np
import pandas as pd
from scipy import stats

from modeling.memory.history import STRATEGIES

MAX_BET, MAX_LATENCY = 10, 20  # seconds; the paper's outliers for the latency control


def _rank_sum(first: pd.Series, second: pd.Series) -> dict[str, float]:
    p = stats.mannwhitneyu(first, second, alternative="greater").pvalue if len(first) and len(second) else np.nan
    return {"n_first": len(first), "n_second": len(second), "first": first.mean(), "second": second.mean(), "p": p}


def bet_statistics(trials: pd.DataFrame) -> pd.DataFrame:
    """One-sided rank-sum tests that the `first` kind of trial has longer bets than the `second`."""
    rows = []
    for subject, own in trials.dropna(subset="bet").groupby("subject"):
        tests = [("", own, "correct", "error"), ("", own, "error", "invalid")]
        if "latency" in own:
            usual = own[(own["bet"] <= MAX_BET) & (own["latency"] <= MAX_LATENCY)]
            slow = usual["latency"] > usual["latency"].median()
            tests += [
                (", fast choices", usual[~slow], "correct", "error"),
                (", slow choices", usual[slow], "correct", "error"),
            ]
        for among, table, first, second in tests:
            bets = (table.loc[table["outcome"] == outcome, "bet"] for outcome in (first, second))
            rows.append({"subject": subject, "test": f"{first} > {second}{among}", **_rank_sum(*bets)})
    return pd.DataFrame(rows)


def latency_regression(trials: pd.DataFrame) -> pd.DataFrame:
    """The linear regression of bets on the latency of the choice."""
    usual = trials[(trials["bet"] <= MAX_BET) & (trials["latency"] <= MAX_LATENCY)]
    lines = {
        name: stats.linregress(own["latency"], own["bet"])
        for name, own in usual.groupby("subject")
        if own["latency"].nunique() > 2
    }
    return pd.DataFrame(
        [{"subject": name, "slope": line.slope, "r2": line.rvalue**2, "p": line.pvalue} for name, line in lines.items()]
    )


def strategy_agreement(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of choices that agree with the true `rule`, and with each other `strategy`.

    Shares are means over epochs, and `p` is from a one-sided rank-sum test that the rule's is higher.
    """
    rows = []
    for subject, own in trials.dropna(subset=STRATEGIES[0]).groupby("subject"):
        right, wrong = own["outcome"] == "correct", own["outcome"] == "error"
        rule = right.groupby(own["epoch"]).mean()
        for name in [name for name in STRATEGIES if name in own]:
            test = _rank_sum(rule, (right * own[name] + wrong * (1 - own[name])).groupby(own["epoch"]).mean())
            rows.append(
                {
                    "subject": subject,
                    "strategy": name,
                    "agreement": test["second"],
                    "rule": test["first"],
                    "p": test["p"],
                }
            )
    return pd.DataFrame(rows)
