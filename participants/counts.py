"""Tables of counts, in which a row stands for several trials."""

import numpy as np

from participants.limits import MAX_COUNTED_TRIALS, validate_shape
from participants.tables import Table

# The changed item and the response that each column counts.
_OUTCOMES = {"hits": (1, 1), "misses": (1, 0), "false_alarms": (0, 1), "correct_rejections": (0, 0)}
COUNT_COLUMNS = ("n_trials", "n_yes", "row_count", *_OUTCOMES)
FROM_COUNTS = "from_counts"  # marks trials whose order means nothing


def needed_for_counts(table: Table) -> tuple[str, ...]:
    """The columns of the layout that this table seems to have. Empty where a row is one trial."""
    if "row_count" in table:
        return "row_count", "target", "response"
    if "response" in table:
        return ()
    if "n_yes" in table:
        return "n_trials", "n_yes", "target"
    return tuple(_OUTCOMES) if "hits" in table and "false_alarms" in table else ()


def split_outcomes(table: Table) -> np.ndarray:
    """Give `table` a row for each response that a row counts, and return the count of each."""
    needed = needed_for_counts(table)
    counts = {name: table.integers(name, 0, MAX_COUNTED_TRIALS) for name in needed if name in COUNT_COLUMNS}
    if "n_yes" in counts:
        table.refuse(counts["n_yes"] > counts["n_trials"], "n_yes", "is more than n_trials.")
        counts = {"n_yes": counts["n_yes"], "n_no": counts["n_trials"] - counts["n_yes"]}
    matrix = np.column_stack(list(counts.values()))
    row, outcome = np.nonzero(matrix)
    validate_shape(table.path, len(row), len(table.cells))
    table.rename({name: name for name in table.cells if name not in COUNT_COLUMNS})
    table.take(row)
    if "n_yes" in counts:
        table.cells["response"] = np.array(["1", "0"], object)[outcome]
    elif "hits" in counts:
        changed, table.cells["response"] = np.array(list(_OUTCOMES.values())).astype(str).astype(object)[outcome].T
        for name in ("target", "change_deg") if "change_deg" in table else ("target",):
            table.cells[name] = np.where(changed == "1", table.cells[name] if name in table else changed, "0")
    table.fill(FROM_COUNTS, "1")
    return matrix[row, outcome]
