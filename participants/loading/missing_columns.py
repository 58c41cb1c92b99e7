"""The message for a file that lacks a column: what it has, and the option to add."""

import re
from collections.abc import Sequence
from pathlib import Path

from participants.cell_text import column_name
from participants.errors import InputError, MissingColumnError
from participants.layouts import ACCURACY_NAME

_PERSON = r"sub(j(ect)?)?(_?(id|idx|nr|no|num(ber)?))?|participant(_?(id|nr|no))?|p?id|ppn?|observer|rat|animal"
# What labs call each column. These only word the advice: nothing is read by a guess.
_USUAL_NAMES = {
    "participant": _PERSON,
    "subject": _PERSON,
    "set_size": r"n|ss|set\W?size|n_?items|num_?items|load",
    "target": r"(is|has)?_?changed?|change_?(trial|present)|is_?diff(erent)?",
    "response": r"resp|answer|key(_?press)?|choice|.*\.(keys|resp)",
    "correct": ACCURACY_NAME,
    "confidence": r"conf|rating|bet",
}
_MEANINGS = {
    "participant": 'or --file-name "{participant}_*" to take it from the file\'s name',
    "subject": 'or --file-name "{subject}_*" to take it from the file\'s name',
    "set_size": "or --set set_size=4; or give each item's reliability as rel1, rel2, ... or ecc1, ecc2, ...",
    "target": "the changed item, or 1 for a change, and 0 for none",
    "response": '1 for "change"; for keys, add --code response:j=1,k=0; for accuracy, use --column correct=NAME',
}


def missing_columns(path: Path, missing: Sequence[str], headers: Sequence[str]) -> InputError:
    lines = [f"{path}: no column {', '.join(missing)}. It has {', '.join(filter(None, headers))[:2000]}. Add:"]
    for name in missing:
        likely = [header for header in headers if re.fullmatch(_USUAL_NAMES.get(name, name), column_name(header))]
        option = f"{name}={likely[0] if len(likely) == 1 else 'NAME'}"
        quoted = option if re.fullmatch(r"[\w.=]+", option) else f"{name}=NAME"
        lines.append(f"  --column {quoted}" + (f"   ({_MEANINGS[name]})" if name in _MEANINGS else ""))
    return MissingColumnError("\n".join(lines))
