"""The files that a comparison writes."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from modeling.checks.goodness import goodness_of_fit
from modeling.comparison.tables import Comparison, compare, compare_families
from modeling.core.catalogue import Models, listed_models, models_of
from modeling.results.dependencies import COMPARISON_OPTIONS_FILE, find_outdated_files, record_dependencies
from modeling.results.files import FORMAT, is_results_folder
from modeling.results.fits_file import read_fits
from modeling.results.folder import results_behind
from participants.directory_lock import lock_directory
from participants.files import read_json, write_json, write_whole
from participants.ids import as_list
from participants.outputs import publishing
from participants.table_writing import to_csv

Paths = str | Path | Sequence[str | Path]


def _list_paths(path: Paths) -> list[Path]:
    return [Path(item) for item in ([path] if isinstance(path, str | Path) else path)]


def _test_goodness(path: Path, leading: pd.DataFrame) -> pd.DataFrame | None:
    """Return the goodness of fit of `leading`, where `path` holds their trials and their models are known."""
    results = results_behind(path)
    if results is None or results.record["command"] != "fit":
        return None
    return goodness_of_fit(leading[leading["model"].isin(models_of(leading))], results.trials, results.settings)


def compare_files(path: Paths, **options: Any) -> Comparison:
    """`compare` the fits at one `path` or several. For one results folder, the findings also test goodness of fit."""
    paths = _list_paths(path)
    comparison = compare(read_fits(paths), **options)
    if len(paths) == 1:
        comparison.test_goodness = partial(_test_goodness, paths[0].absolute())
    return comparison


def compare_to_folder(
    path: Paths,
    out: str | Path,
    *,
    models: Models = None,
    exclude: Iterable[str] = (),
    reference: str | None = None,
    as_published: bool = False,
) -> Comparison:
    """`compare` the fits at one `path` or several, and write comparison.csv and families.csv to `out`."""
    paths, out = _list_paths(path), Path(out)
    options: dict[str, Any] = {
        "models": models and [str(model) for model in listed_models(models)],
        "exclude": as_list(exclude),
        "as_published": as_published,
    }
    with lock_directory(out):
        comparison = compare_files(paths, reference=reference, **options)
        fits = comparison.compared_fits
        families = compare_families(fits, as_published=as_published)
        record = {"format": FORMAT, "fits": ", ".join(item.resolve().name for item in paths), "reference": reference}
        with publishing(out, "compare", find_outdated_files) as staging:
            marked = {"simulated": 1} if "simulated" in fits and fits["simulated"].any() else {}
            write_whole(staging / "comparison.csv", to_csv(comparison.assign(**marked)))
            if not families.empty:
                write_whole(staging / "families.csv", to_csv(families))
            source = out if is_results_folder(out) or not paths[0].is_dir() else paths[0]
            write_json(staging / COMPARISON_OPTIONS_FILE, record | options | record_dependencies(source, "compare"))
    return comparison


def last_comparison(folder: Path) -> dict[str, Any]:
    """The options of the comparison in a results folder, if it has one."""
    path = folder / COMPARISON_OPTIONS_FILE
    return read_json(path) if path.exists() else {}
