"""When trials cannot tell models apart, whatever the criteria say.

A criterion always ranks the models, by their numbers of parameters if by nothing else, and over a group
that steady lead becomes certainty. So a winner must also fit better.
"""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import pandas as pd

from modeling.core.arrays import Booleans, Floats, Integers
from modeling.core.fits_table import with_criteria

NO_CHANGES, CHANCE = "no changes", "chance"
STRONG = 6  # in deviance: a likelihood ratio of 20
FIT_ERROR = 0.2  # in deviance: how well one fit's optimum is known

Members = Mapping[str, Collection[str]]  # each contender's models: itself, or a family's
Contains = Callable[[str, str], bool]


def why_uninformative(fits: pd.DataFrame) -> str:
    """What keeps at least half of one condition's participants from telling any models apart, if anything."""
    return next((cause for cause, holds in _causes(fits).items() if _is_half(holds)), "")


def unbeaten_rivals(fits: pd.DataFrame, contenders: Members, contains: Contains) -> pd.Series:
    """For each contender: the others that it does not beat in likelihood alone."""
    return pd.Series(
        {
            name: "; ".join(rival for rival, lead in leads.items() if not _is_clear(lead))
            for name, leads in _leads(fits, contenders, contains).items()
        }
    )


def could_win(fits: pd.DataFrame, contenders: Members, contains: Contains, name: str, studies: Integers) -> Booleans:
    """Whether each study, a row of places among the sorted participants, is informative and leaves `name` no rival."""
    informative = [~_is_half(holds[studies]) for holds in _causes(fits).values()]
    clear = [_is_clear(lead[studies]) for lead in _leads(fits, contenders, contains)[name].values()]
    return np.asarray(np.all([*informative, *clear], axis=0))


def _is_half(holds: Booleans) -> Booleans:
    return np.asarray(holds.mean(axis=-1) >= 0.5)


def _is_clear(lead: Floats) -> Booleans:
    return np.asarray(np.median(lead, axis=-1) >= max(STRONG / lead.shape[-1], FIT_ERROR))


def _causes(fits: pd.DataFrame) -> dict[str, Booleans]:
    """For which participants each holds."""
    fits = with_criteria(fits.reset_index(drop=True))
    best = fits.loc[fits.groupby("participant")["aicc"].idxmin()]
    coin = best["n_trials"] * np.log(2)
    guessing = 2 * best["nll_guessing"].fillna(coin) + 2 if "nll_guessing" in best else 2 * coin
    unchanging = {NO_CHANGES: (best["n_changes"] == 0).to_numpy()} if "n_changes" in best else {}
    return unchanging | {CHANCE: (best["aicc"] >= guessing).to_numpy()}


def _leads(fits: pd.DataFrame, contenders: Members, contains: Contains) -> dict[str, dict[str, Floats]]:
    """Each contender's lead in deviance over each other one, for each participant.

    A rival that `contains` it fits as well by agreeing with it, and so is no rival, unless the trials had
    too few distinct displays for that rival to disagree.
    """
    deviance = {
        name: 2 * own.to_numpy(float)
        for name, own in fits.pivot(index="participant", columns="model", values="nll").items()
    }
    saturated = (fits.get("n_displays", np.inf) <= fits["n_params"]).groupby(fits["model"]).mean() >= 0.5

    def lead(own: Collection[str], others: Collection[str]) -> Floats:
        rivals = [name for name in others if saturated[name] or not any(contains(name, model) for model in own)]
        best = [np.min([deviance[name] for name in names], axis=0, initial=np.inf) for names in (rivals, own)]
        return np.asarray(best[0] - best[1])

    return {
        name: {rival: lead(own, others) for rival, others in contenders.items() if rival != name}
        for name, own in contenders.items()
    }
