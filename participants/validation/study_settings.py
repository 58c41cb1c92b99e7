"""The check `mixed-settings`: participants of a study who were run in different ways, and would be pooled."""

from collections.abc import Collection, Mapping

import pandas as pd

from participants.cell_text import column_name


def find_mixed_settings(
    trials: pd.DataFrame, id_column: str, settings: Mapping[str, Mapping[str, str]], by: Collection[str]
) -> str | None:
    """`settings` maps each column to each participant's value of that setting. The columns in `by` are fitted apart."""
    by_columns = [name for name in map(column_name, by) if name in trials]
    keys = [name for name in ("condition", *by_columns) if name in trials and name != id_column]
    members = trials[list(dict.fromkeys([id_column, *keys]))].drop_duplicates()
    groups = [group[id_column] for _, group in members.groupby(keys, dropna=False)] if keys else [members[id_column]]
    for column, value_by_participant in settings.items():
        for participant_ids in groups if column not in by_columns else ():
            examples = {value_by_participant.get(participant_id): participant_id for participant_id in participant_ids}
            examples.pop(None, None)
            if len(examples) > 1:
                values = " and ".join(f"{value} for {participant_id}" for value, participant_id in examples.items())
                return (
                    f"Settings differ between participants, who would be pooled: {column} is {values}. To fit them "
                    f"apart, add --by {column}. The setting is also a column for --where, and for population --effect."
                )
    return None


def describe_differing_settings(
    participant_ids: Collection[str], settings: Mapping[str, Mapping[str, str]]
) -> list[str]:
    """Return a sentence for each setting that differs among `participant_ids`."""
    sentences = []
    for column, value_by_participant in settings.items():
        values = dict.fromkeys(value for name, value in value_by_participant.items() if name in participant_ids)
        if len(values) > 1:
            sentences.append(f"Settings differ between participants: {column} is {' or '.join(values)}.")
    return sentences
