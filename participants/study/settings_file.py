"""The settings file: writing it with its comments, and reading it with helpful errors."""

import difflib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomli
import tomlkit
from pydantic import ValidationError
from pydantic_core import to_jsonable_python
from tomlkit.items import Item, Table

from participants.errors import InputError
from participants.files import read_text
from stimuli.change.sections import Condition
from stimuli.sections import Section
from stimuli.settings import StudySettings
from stimuli.tasks import SETTINGS, settings_class, settings_of

_HEAD = """\
# The settings of this study. Edit them before the first participant.
# One that affects the data cannot change for a participant who is under way.
"""
_ORDER = ("study", "design", "condition", "timing", "stimuli", "practice", "threshold", "main", "keys", "markers")


def settings_text(settings: StudySettings) -> str:
    document = tomlkit.parse(_HEAD)
    for title, section in sorted(settings, key=lambda item: (*_ORDER, item[0]).index(item[0])):
        if isinstance(section, Section):
            document[title] = _table(section)
        elif section:
            document[title] = {name: _table(own) for name, own in section.items()}
    return tomlkit.dumps(document)


def _table(section: Section) -> Table:
    table, values, own = tomlkit.table(), section.model_dump(mode="json", exclude_none=True), section.own_names()
    for name in dict.fromkeys(name for name in (*own, *values) if name in values):
        table.add(tomlkit.comment(type(section).model_fields[name].description or ""))
        table[name] = _item(name, values[name])
    return table


def _item(name: str, value: Any) -> Item:
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table
    if not isinstance(value, str):
        return tomlkit.item(value)
    literal = name == "backup_folder" and "'" not in value  # backslashes stay as they are typed
    return tomlkit.string(value, literal=literal, multiline="\n" in value and not value.startswith("\n"))


def _toml(name: str, value: Any) -> str:
    one = isinstance(value, tuple) and len(value) == 1
    return "not set" if value is None else _item(name, to_jsonable_python(value[0] if one else value)).as_string()


def read_settings(path: str | Path) -> StudySettings:
    """The settings in a file, or in a study folder."""
    path = Path(path)
    path = path / "settings.toml" if path.is_dir() else path
    try:
        values = tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise InputError(
            f"{path}: {error}. Numbers take a decimal point, text takes straight quotes, "
            "a list takes [brackets], true and false are in lower case, and a Windows path takes single quotes. "
            'A table\'s name with other letters than a to z is written as [condition."name"].'
        ) from None
    if not values:
        raise InputError(f"{path}: the file is empty. Restore it from a copy.")
    try:
        return settings_of(values)
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[0], settings_class(values)())}") from None  # type: ignore[call-arg]
    except ValueError as error:
        raise InputError(f"{path}: in study.task, {error}.") from None


def _explain(error: Mapping[str, Any], defaults: StudySettings) -> str:
    parts = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    name, of_condition = ".".join(parts), parts[:1] == ["condition"] and len(parts) > 2
    leaves = Condition().leaves(f"condition.{parts[1]}.") if of_condition else defaults.leaves()
    known = {own: info for own, info, _ in leaves}
    if error["type"] == "extra_forbidden":
        return _unknown(name, known, defaults, of_condition=of_condition)
    if error["type"] == "value_error":
        where = f"in {name}, " if "." in name else f"in [{name}], " if name else ""
        return f"{where}{error['ctx']['error']}."
    rule = "not allowed" if error["type"] == "string_pattern_mismatch" else error["msg"].replace("Input", "it")
    usual = (
        f" {known[name].description} The default is {_toml(name, known[name].default)[:60]}." if name in known else ""
    )
    return f"{name} is {str(error['input'])[:60]!r}: {rule}.{usual}"


def _unknown(name: str, known: Collection[str], defaults: StudySettings, *, of_condition: bool) -> str:
    last, sections = name.split(".")[-1], type(defaults).model_fields
    if "." not in name and (near := difflib.get_close_matches(name, sections, 1, 0.8)):
        return f"there is no table [{name}]. Did you mean [{near[0]}{'.NAME' * (near[0] == 'condition')}]?"
    ends = {own.split(".")[-1]: own for own in known}
    for task in SETTINGS:
        if any(f"{own}.".startswith(f"{name}.") for own, *_ in settings_of({"study": {"task": task}}).leaves()):
            return f"there is no setting {name} in this task, only in {task}. Choose a task with init --task."
    guess = [own for own in known if own.split(".")[-1] == last] or [
        ends[end] for end in difflib.get_close_matches(last, ends, 1)
    ]
    allowed = f"A condition can set {', '.join(ends)}." if of_condition else "Remove it."
    return f"there is no setting {name}. " + (f"Did you mean {guess[0]}?" if guess else allowed)


def describe_differences(differences: Mapping[str, tuple[Any, Any]], first: str, second: str) -> str:
    return "; ".join(
        f"{name} is {_toml(name, a)} {first} and {_toml(name, b)} {second}" for name, (a, b) in differences.items()
    )
