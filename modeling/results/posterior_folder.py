"""What `sample` adds to a results folder: the evidence, the draws and the priors."""

from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from modeling.comparison.tables import chosen_fits
from modeling.core.catalogue import Models
from modeling.core.fits_table import EVIDENCE_COLUMNS
from modeling.core.jobs import Runner
from modeling.inference.fitting import Work
from modeling.inference.sampling.posteriors import KEYS, USUAL_EFFECTIVE, Posterior, draws_table, sampled
from modeling.inference.sampling.space import Priors
from modeling.results.dependencies import find_outdated_files, is_current, record_dependencies
from modeling.results.files import provenance
from modeling.results.fits_file import EVIDENCE_FILE, read_fits
from modeling.results.folder import load_results, resumable
from participants.directory_lock import lock_directory
from participants.errors import InputError
from participants.files import read_json, write_json, write_whole
from participants.outputs import publishing
from participants.table_writing import to_csv

_KINDS = ("draws", "prior_draws")


def sample_to_folder(
    results: str | Path,
    *,
    models: Models = None,
    priors: Priors | None = None,
    seed: int = 0,
    n_effective: int = USUAL_EFFECTIVE,
    runner: Runner | None = None,
) -> Posterior:
    """`sample` the models that were fitted in a results folder, and add evidence.csv, draws.npz and sample.json to it.

    Interrupted, it goes on from the finished participants when called again.
    """
    folder = Path(results)
    with lock_directory(folder):
        return _sample_and_store(folder, models, priors or {}, seed, n_effective, runner)


def _sample_and_store(
    folder: Path, models: Models, priors: Priors, seed: int, n_effective: int, runner: Runner | None
) -> Posterior:
    found = load_results(folder, None)
    chosen = found.models(chosen_fits(found.fits, models)["model"].unique())
    work = replace(Work.of(replace(found.settings, seed=seed), found.trials, chosen), contrasts=())
    posterior = sampled(work, priors, n_effective, runner := resumable(runner, folder))
    arrays, index = {}, []
    for kind in _KINDS:
        for number, (keys, own) in enumerate(getattr(posterior, kind).groupby(KEYS, observed=True, sort=False)):
            points = own.drop(columns=KEYS).dropna(axis=1, how="all")
            arrays[f"{kind}_{number}"] = points.to_numpy()
            index += [dict(zip(KEYS, keys, strict=True), parameters=list(points))] * (kind == _KINDS[0])
    record = {"seed": seed, "n_effective": n_effective, "priors": posterior.priors.to_dict("list"), "posteriors": index}
    with publishing(folder, "sample", find_outdated_files) as staging:
        write_whole(staging / EVIDENCE_FILE, to_csv(posterior.evidence.reindex(columns=[*KEYS, *EVIDENCE_COLUMNS])))
        write_json(staging / "sample.json", provenance() | record | record_dependencies(folder, "sample"))
        np.savez(staging / "draws.npz", **arrays)
    runner.discard_checkpoints()
    return posterior


def is_sampled(folder: str | Path) -> bool:
    return is_current(Path(folder), "sample")


def load_posterior(results: str | Path) -> Posterior:
    """What `sample_to_folder` wrote."""
    if not is_sampled(folder := Path(results)):
        raise InputError(f"{folder} has no posteriors of its present fits. Make them with: wm-model sample {folder}")
    record, fits = read_json(folder / "sample.json"), read_fits(folder)
    index = pd.DataFrame(record["posteriors"], columns=[*KEYS, "parameters"])
    try:
        with np.load(folder / "draws.npz") as arrays:
            draws, prior_draws = (
                draws_table(index, list(index["parameters"]), [arrays[f"{kind}_{number}"] for number in index.index])
                for kind in _KINDS
            )
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        raise InputError(f"{folder / 'draws.npz'} is missing or damaged. Sample again.") from None
    return Posterior(fits.merge(index[KEYS]), draws, prior_draws, pd.DataFrame(record["priors"]))
