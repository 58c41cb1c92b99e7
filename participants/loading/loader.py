"""The one loader: from paths to a table of trials, for the task that a `TrialLayout` describes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from participants.account import Note, Reading
from participants.errors import InputError
from participants.files import Paths, as_paths, file_hash
from participants.ids import as_list, without_participants
from participants.limits import MAX_COUNTED_TRIALS, validate_dataset_size, validate_shape
from participants.loading.covariates import Covariates
from participants.loading.discovery import Source, find_sources
from participants.loading.files import FileReader
from participants.loading.layout import COUNT_COLUMN, EXTRA_COLUMN_PREFIX, TrialLayout
from participants.loading.transform import TableTransform
from participants.other_columns import with_one_type
from participants.validation.checks import accept_checks
from participants.validation.identity import find_shared_id, find_similar_ids, refuse_pooling_simulated
from participants.validation.missing_codes import blank_missing_codes
from participants.validation.study_settings import describe_differing_settings, find_mixed_settings
from participants.validation.trial_rows import describe_files


def load(paths: Paths, layout: TrialLayout, exclude: Iterable[str] = ()) -> Reading:
    """Read `paths` into `layout.reading`, and return it. `exclude` names participants to leave out."""
    reading = layout.reading
    recipe = layout.recipe
    recipe.refuse_misspelt(layout.known_columns)
    covariates = None
    if recipe.covariates:
        covariates = Covariates(recipe.covariates, recipe.list_source_columns([layout.id_column]), recipe.codes)
    transform = TableTransform(recipe, layout.id_column, layout.known_columns, covariates)

    excluded_ids = as_list(exclude)
    reading.left_out |= dict.fromkeys(excluded_ids, "excluded on request")  # so that a study does not check their runs
    trials = _read_sources(as_paths(paths), layout, transform)
    if excluded_ids:
        trials = without_participants(trials, excluded_ids)
        reading.notes.append(Note(f"Excluded on request: {', '.join(excluded_ids)}.", shared=""))
        reading.left_out |= dict.fromkeys(excluded_ids, "excluded on request")
    has_ids = layout.id_column in trials
    if has_ids:
        participant_ids = trials[layout.id_column].unique()
        layout.validator.run("similar-ids", find_similar_ids, participant_ids, describe_files(trials))
        refuse_pooling_simulated(trials, layout.id_column)
    if covariates and has_ids:
        covariates.validate_coverage(participant_ids)
        reading.files[str(covariates.path.resolve())] = file_hash(covariates.path)
        reading.people_in[str(covariates.path.resolve())] = set(participant_ids)
    trials = expand_counts(trials, layout.dataset_columns)
    trials = layout.finalize(trials)
    extra_names = [name.removeprefix(EXTRA_COLUMN_PREFIX) for name in trials if name.startswith(EXTRA_COLUMN_PREFIX)]
    trials = _restore_extra_columns(trials, extra_names, layout.location_columns)
    if has_ids and recipe.missing:
        trials, messages = blank_missing_codes(trials, layout.id_column, extra_names, recipe.missing)
        reading.notes += [Note(message) for message in messages]
    if has_ids:
        layout.validator.run("shared-id", find_shared_id, trials, layout.id_column)
    if reading.differing_settings:
        arguments = (trials, layout.id_column, reading.differing_settings, layout.by)
        layout.validator.run("mixed-settings", find_mixed_settings, *arguments)
        sentences = describe_differing_settings(set(trials[layout.id_column].unique()), reading.differing_settings)
        reading.notes += map(Note, sentences)
    reading.trials = accept_checks(trials, recipe.accept)
    return reading


def _read_sources(paths: Sequence[Path], layout: TrialLayout, transform: TableTransform) -> pd.DataFrame:
    reading = layout.reading
    sources = list(find_sources(paths))
    named_paths = {source.path for source in sources if source.is_named}
    sources = [Source(path, path in named_paths) for path in dict.fromkeys(source.path for source in sources)]
    covariates_path = transform.covariates.path.resolve() if transform.covariates else None
    files = FileReader(layout, transform)
    files.read_all([source for source in sources if source.path.is_file() and source.path.resolve() != covariates_path])
    parts = list(files.parts.values())
    unselected_count = files.unselected_row_count
    study_roots = [source.path for source in sources if source.path.is_dir()]
    if study_roots:
        for trials, count in layout.parse_studies(study_roots, transform):
            parts.append(trials)
            unselected_count += count
    parts = [part for part in parts if len(part)]
    if not parts and unselected_count:
        raise InputError(f"No row meets {layout.recipe.where!r}.")
    if not parts:
        default_hint = f"Trial files have the columns {', '.join(layout.essential_columns)}."
        reasons = (
            files.skipped.hints[0]
            if files.skipped.hints and not study_roots
            else " ".join(reading.set_aside) or default_hint
        )
        raise InputError(f"No trials were found in {', '.join(map(str, paths))}. {reasons}")
    reading.note_unmet(unselected_count)
    return pd.concat(parts, ignore_index=True)


def expand_counts(trials: pd.DataFrame, dataset_columns: Sequence[str]) -> pd.DataFrame:
    """Return one row a trial. The limits on numbers of trials are checked first."""
    counts = trials.get(COUNT_COLUMN, pd.Series(np.nan, trials.index))
    counted_total = int(counts.sum())
    if counted_total > MAX_COUNTED_TRIALS:
        raise InputError(
            f"{describe_files(trials[counts.notna()])}: the counts add up to {counted_total:,} trials, and "
            f"{MAX_COUNTED_TRIALS:,} is the limit."
        )
    counts = counts.fillna(1).astype(np.int64)
    if dataset_columns:
        sizes = counts.groupby([trials[name] for name in dataset_columns]).transform("sum")
        largest = trials.loc[sizes.idxmax()]
        validate_dataset_size(largest["file"], largest[list(dataset_columns)], sizes.max())
    if COUNT_COLUMN not in trials:
        return trials
    validate_shape(describe_files(trials), counted_total, trials.shape[1])
    rows = np.repeat(np.arange(len(trials)), counts)
    return trials.drop(columns=COUNT_COLUMN).iloc[rows].reset_index(drop=True)


def _restore_extra_columns(trials: pd.DataFrame, names: Sequence[str], location_columns: Sequence[str]) -> pd.DataFrame:
    """Drop the location columns, and give the user's columns their own `names`, each with one type."""
    prefixed_names = [EXTRA_COLUMN_PREFIX + name for name in names]
    known = trials.drop(columns=[*prefixed_names, *location_columns], errors="ignore")
    extras = {name: with_one_type(trials[EXTRA_COLUMN_PREFIX + name]) for name in names}
    return pd.concat([known, pd.DataFrame(extras, known.index)], axis=1)
