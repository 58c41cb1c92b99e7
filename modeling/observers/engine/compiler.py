"""How the engine's functions are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.extending import intrinsic

from participants.disk import is_writable

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: with it, freshly compiled and cached code round differently, and searches then diverge.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

SOURCE_HASH = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]
# On Windows, Numba's own test of the package's folder never ends if that is closed, as in an all-users install.
_CACHE = "" if is_writable(Path(__file__).parent) else platformdirs.user_cache_dir("wm-uncertainty", appauthor=False)
_LONG = (f"{__package__}.objective", f"{__package__}.descent")  # modules that take long to compile


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=True, **_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """A kernel that makes and returns no array, and so need not count references to those that it is given."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba notices edits to the function's own file only; the hash covers those it calls.
    function.__qualname__ += f"_{SOURCE_HASH}"
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = chosen or _CACHE
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = chosen


@intrinsic
def uncounted(_: Any, argument: Any) -> Any:
    """An entry point's argument, with no count kept of references to its arrays. Python holds them until it returns."""

    def stripped(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.BaseTuple):
            parts = [stripped(context, builder, own, builder.extract_value(value, i)) for i, own in enumerate(kind)]
            return context.make_tuple(builder, kind, parts)
        if not isinstance(kind, numba.types.Array):
            return value
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()

    return argument(argument), lambda context, builder, _, values: stripped(context, builder, argument, *values)


class _CompilationNotice(event.Listener):
    """Explains the one long wait, which otherwise looks like a hang."""

    shown = False

    def on_start(self, started: event.Event) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__ in _LONG:
            self.shown = True
            print("Compiling the likelihood. This takes up to a minute, once after installing.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
