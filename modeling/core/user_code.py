"""A user's function: running its file, saying where it failed, and sending it to a worker."""

import contextlib
import functools
import inspect
import io
import linecache
import pickle
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

import cloudpickle
import numpy as np

from modeling.core.fingerprint import RUN_AS, Dependencies, is_ours, is_users, text_of
from participants.errors import InputError
from participants.files import read_text, short_hash


class ModelError(InputError):
    """A fault in a user's model. It stops the run, since it is no fault of one participant's data."""


class UserCode:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not isinstance(inspect.unwrap(function), FunctionType):
            raise InputError(f"A model is made from a function, not from {function!r}.")
        self.function, self.code = function, inspect.unwrap(function).__code__
        self._caches: dict[int, Any] = {}
        text_of(self.code)  # now, before its file can change

    def __repr__(self) -> str:
        return self.code.co_name

    @property
    def built_in(self) -> bool:
        return is_ours(self.function.__module__)

    def hash(self, *declarations: object) -> str:
        """Of the function, and of all the user's code and values that it uses."""
        if self.built_in:
            return ""
        return "c" + short_hash(repr((declarations, Dependencies(self.function, self._caches).text)).encode())[:15]

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the code itself, and that of the user's modules, since they cannot see the user's files."""
        with contextlib.ExitStack() as registered:
            for module in Dependencies(self.function, self._caches).modules:
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                _Pickler(content := io.BytesIO()).dump(self.function)
            except (pickle.PicklingError, TypeError) as error:
                raise ModelError(f"{self} cannot be sent to another process ({error}). Use --cores 1.") from None
        return _unpickled, (content.getvalue(),)

    def raised(self, model: str, values: Mapping[str, float], error: Exception) -> ModelError:
        file, line = _users_line(error) or (self.code.co_filename, self.code.co_firstlineno)
        return _fault(model, f"raised {type(error).__name__}: {error}", values, file, line)

    def returned(
        self, model: str, values: Mapping[str, float], problem: str, *arguments: Any, **more: Any
    ) -> ModelError:
        """The error for a bad result. The call is made again, to see which line returns it."""
        lines, previous = [self.code.co_firstlineno], sys.getprofile()

        def watch(frame: FrameType, event: str, _: object) -> None:
            if event == "return" and frame.f_code is self.code:
                lines.append(frame.f_lineno)

        sys.setprofile(watch)
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            self.function(dict(values), *arguments, **more)
        sys.setprofile(previous)
        return _fault(model, f"returned {problem}", values, self.code.co_filename, lines[-1])


_CACHED = type(functools.cache(id))


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A cached function is pickled by name, and so would not be found."""
        if isinstance(value, _CACHED):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**options)(function)


def _unpickled(content: bytes) -> UserCode:
    return UserCode(pickle.loads(content))


def _users_line(error: BaseException) -> tuple[str, int] | None:
    if isinstance(error, SyntaxError) and error.filename:
        return error.filename, error.lineno or 1
    lines = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_code.co_filename, frame.f_globals.get("__name__"))
    ]
    return lines[-1] if lines else None


def _quoted(file: str, line: int) -> str:
    return f"{Path(file).name}, line {line}: {linecache.getline(file, line).strip()}".rstrip(": ")


def _fault(model: str, problem: str, values: Mapping[str, float], file: str, line: int) -> ModelError:
    shown = ", ".join(f"{name}={value:.6g}" for name, value in values.items())
    return ModelError(f"The model {model} {problem}\n  with {shown}\n  at {_quoted(file, line)}")


def run_file(path: Path) -> dict[str, Any]:
    """The names that a file of the user's defines. It may import the modules beside it."""
    text, file = read_text(path), str(path.resolve())
    names: dict[str, Any] = {"__name__": RUN_AS, "__file__": file}
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)  # as run, whatever is saved later
    sys.path.append(str(path.resolve().parent))
    try:
        exec(compile(text, file, "exec"), names)
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise ModelError(
            f"{path} could not be run. {cause}\n  at {_quoted(*_users_line(error) or (file, 1))}"
        ) from None
    return names
