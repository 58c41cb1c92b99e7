"""What a user's function depends on, as text that changes when it is edited.

The user's own code counts by its syntax, so comments and layout do not. Libraries count by name.
"""

import ast
import dis
import functools
import importlib.util
import inspect
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
RUN_AS = "defined_models"  # the module name of a file that the user names
_OUR_PACKAGES = ("modeling", "participants", "stimuli")
# Where functions, methods, properties and their wrappers keep the code that they run.
_HOLDERS = ("__wrapped__", "__func__", "__self__", "func", "fget", "args", "keywords")


def is_ours(module_name: object) -> bool:
    return str(module_name).partition(".")[0] in _OUR_PACKAGES


def is_users(file: object, module_name: object) -> bool:
    installed = str(file).startswith((*_INSTALLED, "<frozen")) or "-packages" in str(file)
    return bool(file) and not installed and not is_ours(module_name)


def _is_users_module(module: ModuleType) -> bool:
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    return module.__name__ == "__main__" or is_users(place, module.__name__)


@functools.cache
def text_of(code: CodeType) -> str:
    """Its source where that can be had, which is the same in every version of Python; otherwise its bytecode."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        constants = [text_of(item) if isinstance(item, CodeType) else repr(item) for item in code.co_consts]
        return repr((code.co_code, code.co_names, constants))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :] or [ast.Pass()]
    return ast.unparse(tree)


@functools.cache
def _names_in(code: CodeType, *operations: str) -> tuple[str, ...]:
    own = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    inner = [name for item in code.co_consts if isinstance(item, CodeType) for name in _names_in(item, *operations)]
    return tuple(sorted({*own, *inner}))


class Dependencies:
    """A walk over all that a function can reach. It notes the user's `modules` on the way."""

    def __init__(self, function: Any, caches: dict[int, Any]) -> None:
        self.modules: set[ModuleType] = set()
        self._caches, self._seen = caches, dict[int, Any]()
        self.text = "\n".join(self._described(function))

    def _described(self, value: Any) -> Iterator[str]:
        if isinstance(value, str | bytes | int | float | complex | range | None):
            yield repr(value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value  # kept, so that its id is not used again
            for part in self._parts(value):
                yield from self._described(part)

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, dict | list | set) and (id(value) in self._caches or not value):
            self._caches[id(value)] = value  # empty at first, so whatever fills it is no edit
            return []
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, list | tuple | set | frozenset):
            return list(value) if isinstance(value, list | tuple) else sorted(value, key=repr)
        if isinstance(value, np.ndarray | np.generic | pd.Series | pd.DataFrame | pd.Index | Path):
            return [joblib.hash(value)]
        if hasattr(type(value), "code_hash"):  # another model
            return [value.name, value.declared, getattr(getattr(value, "code", None), "function", None)]
        if isinstance(value, ModuleType):
            return self._of_module(value)
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, type):
            return self._of_class(value)
        # A library's private attributes are its caches and random states.
        private = self._is_users_class(type(value))
        state = {name: item for name, item in _attributes(value).items() if private or not name.startswith("_")}
        held = [getattr(value, name, None) for name in _HOLDERS]
        return [type(value), getattr(value, "__name__", None), tuple(state.items()), *held]

    def _of_function(self, function: FunctionType) -> list[Any]:
        code, held = function.__code__, [cell.cell_contents for cell in function.__closure__ or ()]
        if not is_users(code.co_filename, function.__globals__.get("__name__")):
            return [function.__qualname__, getattr(function, "__wrapped__", None)]
        self._note(function.__globals__.get("__name__"))
        used = [(name, function.__globals__.get(name)) for name in _names_in(code, "LOAD_GLOBAL", "LOAD_NAME")]
        imported = [_users_module(name) for name in _names_in(code, "IMPORT_NAME")]
        return [text_of(code), *used, *held, *imported, function.__defaults__, function.__kwdefaults__]

    def _of_class(self, kind: type) -> list[Any]:
        if not self._is_users_class(kind):
            return [kind.__qualname__]
        self._note(kind.__module__)
        return [kind.__bases__, *_members(kind)]

    def _of_module(self, module: ModuleType) -> list[Any]:
        if not _is_users_module(module):
            return [module.__name__]
        self._note(module.__name__)
        return _members(module)

    @staticmethod
    def _is_users_class(kind: type) -> bool:
        if (home := sys.modules.get(kind.__module__)) is None:  # as for a file that was run, and not imported
            return kind.__module__ == RUN_AS
        return _is_users_module(home)

    def _note(self, name: str | None) -> None:
        if name != "__main__" and (module := sys.modules.get(name or "")) and _is_users_module(module):
            self.modules.add(module)


def _attributes(value: Any) -> dict[str, Any]:
    slots = [name for kind in type(value).__mro__ for name in np.atleast_1d(vars(kind).get("__slots__", ())).tolist()]
    return {name: getattr(value, name, None) for name in slots if not name.startswith("__")} | dict(
        getattr(value, "__dict__", {})
    )


def _members(owner: type | ModuleType) -> list[Any]:
    return [
        (name, item)
        for name, item in vars(owner).items()
        if not name.startswith(("__", "_abc_")) or isinstance(item, FunctionType)
    ]


def _users_module(name: str) -> ModuleType | None:
    """One that a function imports as it runs, if it is the user's."""
    spec = importlib.util.find_spec(top) if (top := name.partition(".")[0]) and top != "__main__" else None
    place = spec and (spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None))
    return importlib.import_module(name) if is_users(place, top) else None
