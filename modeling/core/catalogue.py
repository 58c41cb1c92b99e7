"""Models by name: the built-in ones, and those that a user has defined in this process."""

import importlib
import math
import pkgutil
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from types import ModuleType
from typing import Any

import pandas as pd

from modeling.core.fits_table import RESERVED
from modeling.core.model import Model
from participants.errors import InputError

Models = str | Model | Iterable[str | Model] | None

DEFAULT = "default"  # the set of the models that are usual in a design
_BUILT_IN = "modeling.models"
_defined: dict[str, Model] = {}


@cache
def _files() -> list[ModuleType]:
    found = pkgutil.iter_modules(importlib.import_module(_BUILT_IN).__path__, f"{_BUILT_IN}.")
    files = [importlib.import_module(file.name) for file in found]
    return sorted(files, key=lambda file: getattr(file, "PLACE", math.inf))  # in tables and lists


def built_in() -> dict[str, Model]:
    """By name in small letters. A new file in modeling/models is found with no edit here."""
    # A file that names another's model asks for this while it is being read, before it has its own list.
    return {model.name.lower(): model for file in _files() for model in getattr(file, "MODELS", ())}


def model_sets() -> dict[str, Sequence[Model]]:
    """The `SETS` of those files."""
    return {name: models for file in _files() for name, models in getattr(file, "SETS", {}).items()}


def suffixes() -> dict[str, Callable[[Model], Model]]:
    """Their `SUFFIXES`: what each makes of a model, as +K does in VVO+K."""
    return {name: extend for file in _files() for name, extend in getattr(file, "SUFFIXES", {}).items()}


def define(model: Model) -> None:
    """Make a user's model known by its name, in place of any earlier one of theirs."""
    names = [parameter.name for parameter in model.declared]
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", model.name):
        raise InputError(f"{model.name!r} cannot name a model. Use up to 40 plain letters, digits and underscores.")
    if model.name.lower() in (*built_in(), *model_sets(), DEFAULT):
        raise InputError(f"{model} is the name of a built-in model or set. Choose another.")
    if taken := [name for name in names if name in RESERVED or name.startswith("true_") or names.count(name) > 1]:
        raise InputError(
            f"{model}: the name {taken[0]} is taken, by a parameter or a column of the fits. Choose another."
        )
    _defined[model.name.lower()] = model


def defined_models() -> list[Model]:
    return list(_defined.values())


def known(name: str) -> Model | None:
    try:
        return model_named(name)
    except InputError:
        return None


def model_named(name: str | Model) -> Model:
    if isinstance(name, Model):
        return name
    if callable(name):
        raise InputError(f"{getattr(name, '__name__', name)} is a function. Put @modeling.model(...) above it.")
    key, *added = str(name).strip().lower().split("+")
    if (model := built_in().get(key) or _defined.get(key)) is None:
        names = ", ".join(map(str, (*built_in().values(), *_defined.values())))
        raise InputError(f"There is no model {name!r}. Choose from {names}, or add your own with --define FILE.")
    return _extended(model, added)


def _extended(model: Model, added: Sequence[str]) -> Model:
    if unknown := set(added) - set(map(str.lower, suffixes())):
        raise InputError(
            f"There is no +{unknown.pop()}. A model can take {', '.join(f'+{name}' for name in suffixes())}."
        )
    for name, extend in suffixes().items():
        model = extend(model) if name.lower() in added and name not in model.extras else model
    return model


def models_in_set(name: str | Model, designs: Iterable[Any] = ()) -> list[Model] | None:
    """None for what is no set. With no `designs`, the default is that of the paper's."""
    key, *added = name.lower().split("+") if isinstance(name, str) else [""]
    if key == DEFAULT:
        task = reference_model().task
        designs = list(designs) or task.designs_in(None)
        models: Sequence[Model] = [own for own in _candidates() if own.task is task and any(map(own.is_usual, designs))]
    elif not (models := model_sets().get(key, ())):
        return None
    return [_extended(model, added) for model in models]


def _candidates() -> list[Model]:
    return list(dict.fromkeys([*built_in().values(), *(model for models in model_sets().values() for model in models)]))


def listed_models(models: Models) -> list[str | Model]:
    """One, several, or comma-separated names, as a list."""
    items = [models] if isinstance(models, str | Model) or callable(models) else list(models or ())
    return [part for item in items for part in (item.replace(",", " ").split() if isinstance(item, str) else [item])]


def includes_default_set(models: Models) -> bool:
    """Return whether `models` is None or names the default set, whose fits include their controls."""
    return models is None or any(str(name).lower() == DEFAULT for name in listed_models(models))


def chosen_models(models: Models, designs: Iterable[Any] = ()) -> tuple[Model, ...]:
    """Models of one task, in the catalogue's order and then as given. None stands for those usual in the `designs`."""
    chosen, designs = dict[str, Model](), list(designs)
    named = listed_models(DEFAULT if models is None else models)
    for model in (model for name in named for model in models_in_set(name, designs) or [model_named(name)]):
        if chosen.setdefault(model.name, model) != model:
            raise InputError(f"Two different models are named {model}. Give each its own, with name=.")
    if not chosen:
        raise InputError("Name at least one model.")
    if len(tasks := {model.task.task_name: name for name, model in chosen.items()}) > 1:
        raise InputError(" and ".join(f"{name} is for {task}" for task, name in tasks.items()) + ". Fit them apart.")
    return tuple(chosen[name] for name in in_order(chosen))


def list_models() -> pd.DataFrame:
    """Each `model` that is built in or has been defined: its `task`, `sets`, `source`, and possible `parameters`."""
    rows = [
        {
            "model": model.name,
            "task": model.task.task_name,
            "parameters": " ".join(model.possible_parameters()),
            "sets": " ".join(name for name, members in model_sets().items() if model in members),
            "source": model.source or "yours",
        }
        for model in (*_candidates(), *_defined.values())
    ]
    return pd.DataFrame(rows)


def reference_model() -> Model:
    return next(model for model in built_in().values() if model.reference)


def in_order(names: Iterable[str]) -> list[str]:
    """Those with a suffix come after all those without."""
    places = {key: place for place, key in enumerate(built_in())}
    return sorted(names, key=lambda name: (name.count("+"), places.get(name.lower().split("+")[0], len(places))))


def models_of(fits: pd.DataFrame, *, all_needed: bool = False) -> dict[str, Model]:
    """The known models in a table of fits. One that has been edited since is refused."""
    models = {}
    for name, digest in (
        fits.reindex(columns=["model", "code_hash"]).astype(object).fillna("").drop_duplicates().to_numpy()
    ):
        if (model := known(name)) is None:
            if all_needed:
                raise InputError(
                    f"{name} is not a built-in model, and code is never run from results. Name the file that "
                    "defines it with --define FILE, or in Python run its definition first."
                )
        else:
            refuse_edited(model, digest)
            models[name] = model
    return models


def refuse_edited(model: Model, fitted_hash: object) -> None:
    if isinstance(fitted_hash, str) and fitted_hash and fitted_hash != model.code_hash:
        raise InputError(f"{model}, or something that it uses, has been edited since it was fitted. Fit again.")
