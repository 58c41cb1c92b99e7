"""What would be fitted, without fitting it."""

import pandas as pd

from modeling.checks.information import LOOSE, UNINFORMED, standard_errors
from modeling.core.catalogue import Models
from modeling.core.settings import FitSettings
from modeling.inference.fitting import Work


def check(trials: pd.DataFrame, models: Models = None, settings: FitSettings | None = None) -> pd.DataFrame:
    """One row for each condition and model, judged on the participant with the median number of trials.

    - `left_out`: why the model does not apply. `same_as`: the model that it is identical to here.
    - `parameters`: those that would be fitted, and `n_params`.
    - `uninformed`: fitted ones that change no prediction, or that only trade off against others.
    - `loose`: fitted ones whose standard error would exceed a factor of e, or as large a step on its own scale.
    """
    return checked_work(Work.of(settings or FitSettings(), trials, models, may_be_empty=True))


def checked_work(work: Work) -> pd.DataFrame:
    rows = []
    for condition in dict.fromkeys(data.condition for data, _ in work.tasks):
        own = sorted((data for data, _ in work.tasks if data.condition == condition), key=lambda data: data.n_trials)
        data = own[len(own) // 2]
        for model in work.models:
            row = {"condition": condition, "model": model.name, "left_out": model.why_not(data.design)}
            if not row["left_out"]:
                errors, twin = standard_errors(model, data, work.settings), model.canonical(data.design).name
                row |= {
                    "same_as": twin if twin != model.name else "",
                    "n_params": len(free := work.settings.free_parameters(model, data.design)),  # type: ignore[dict-item]
                    "parameters": " ".join(free),
                    "uninformed": " ".join(name for name, error in errors.items() if error > UNINFORMED),
                    "loose": " ".join(name for name, error in errors.items() if LOOSE < error <= UNINFORMED),
                }
            rows.append(row)
    texts = ["left_out", "same_as", "parameters", "uninformed", "loose"]
    return pd.DataFrame(rows, columns=["condition", "model", "n_params", *texts]).fillna(dict.fromkeys(texts, ""))
