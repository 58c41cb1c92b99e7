"""The study's main question: do the models that use uncertainty fit better than those that ignore it?"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from modeling.comparison.leads import decide_direction, get_control_fits, list_nuisances, select_best, summarize_leads
from modeling.comparison.scores import Contenders, Scores, scores_of
from modeling.core.fits_table import EVIDENCE, has_evidence

USED, IGNORED, UNDECIDED = "used", "ignored", "undecided"
USING, IGNORING = "using", "ignoring"


def compare_uncertainty_use(fits: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Each participant's best model that uses uncertainty, against their best that ignores it.

    One row for each condition that has both kinds and a group:

    - `using`, `ignoring`: the models of each kind.
    - `aicc`, `deviance` (twice the log-likelihood): the summed lead of the first kind, each with a bootstrap 95%
      interval (`_low`, `_high`) from five participants on. Where the fits have it, the lead in `evidence` (twice the
      log of each kind's mean) decides in place of AICc.
    - `better`: the kind that clearly leads in both, if any, so that it never comes from counting parameters.
      The two kinds must have a decision rule in common.
    - `controls`: the nuisances that both kinds were refitted with, as the default models are. `controlled_aicc` and
      `controlled_deviance` are the leads in those fits.
    - `verdict`: `used` or `ignored` if the same kind is also better with the controls, and otherwise `undecided`.
    """
    rows = []
    for scores in scores_of(fits):
        if scores.criterion == "aicc" and len(scores.table) > 1:
            using, ignoring = _split_models(scores.contenders)
            if using and ignoring:
                rows.append(_compare_sides(scores, using, ignoring, has_evidence(fits), seed))
    return pd.DataFrame(rows)


def _split_models(contenders: Contenders) -> tuple[list[str], list[str]]:
    """Return the distinct models that use uncertainty, and those that ignore it."""
    sides = {
        name: {contenders.known[name].uses_uncertainty(design) for design in contenders.designs}
        for name in contenders.distinct
        if name in contenders.known
    }
    using = [name for name, side in sides.items() if True in side]
    ignoring = [name for name, side in sides.items() if side == {False}]
    # Like is set against like: a gain from an item limit, say, that only one side has is no use of uncertainty.
    suffixes = {name: contenders.known[name].extras for name in sides}
    shared = {suffixes[name] for name in using} & {suffixes[name] for name in ignoring}
    return [name for name in using if suffixes[name] in shared], [name for name in ignoring if suffixes[name] in shared]


def _share_a_rule(contenders: Contenders, using: Collection[str], ignoring: Collection[str]) -> bool:
    """If not, a lead may be that of the better rule. A model that states no rule is taken to have any."""
    rules = contenders.family_names("rule")
    using_rules, ignoring_rules = ({rules.get(name) for name in names} for names in (using, ignoring))
    return bool(using_rules & ignoring_rules) or None in using_rules | ignoring_rules


def _compute_leads(fits: pd.DataFrame, using: list[str], ignoring: list[str], prefix: str) -> dict[str, pd.Series]:
    return {
        f"{prefix}aicc": select_best(fits, ignoring, "aicc") - select_best(fits, using, "aicc"),
        f"{prefix}deviance": 2 * (select_best(fits, ignoring, "nll") - select_best(fits, using, "nll")),
    }


def _compare_sides(
    scores: Scores, using: list[str], ignoring: list[str], by_evidence: bool, seed: int
) -> dict[str, Any]:
    leads = _compute_leads(scores.fits, using, ignoring, "")
    if by_evidence:
        logs = scores.fits.pivot(index="participant", columns="model", values="log_evidence")
        for_use, against = (logsumexp(logs[names], axis=1) - np.log(len(names)) for names in (using, ignoring))
        leads[EVIDENCE] = pd.Series(2 * (for_use - against), logs.index)

    control_fits = get_control_fits(scores)
    control_fits = control_fits[control_fits["model"].isin([*using, *ignoring])]
    controlled_sides = [[name for name in side if name in set(control_fits["model"])] for side in (using, ignoring)]
    is_controlled = all(controlled_sides) and _share_a_rule(scores.contenders, *controlled_sides)
    if is_controlled:
        leads |= _compute_leads(control_fits, using, ignoring, "controlled_")

    summary = summarize_leads(leads, seed)
    direction = 0
    if not scores.uninformative and _share_a_rule(scores.contenders, using, ignoring):
        direction = decide_direction(leads, summary, [EVIDENCE if by_evidence else "aicc", "deviance"])
    controlled_direction = (
        decide_direction(leads, summary, ["controlled_aicc", "controlled_deviance"]) if is_controlled else 0
    )
    return {
        "condition": scores.condition,
        USING: " ".join(using),
        IGNORING: " ".join(ignoring),
        **summary,
        "better": {1: USING, -1: IGNORING, 0: ""}[direction],
        "controls": " ".join(list_nuisances(control_fits)) if is_controlled else "",
        "verdict": {1: USED, -1: IGNORED, 0: UNDECIDED}[direction if direction == controlled_direction else 0],
    }
