"""What the two commands share: --version, paths as a shell would expand them, and errors without tracebacks."""

import functools
import gc
import glob
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from modeling.cli.console import console, say
from participants.errors import InputError, describe


def _expanded(path: Path) -> list[Path]:
    if path.exists():
        return [path]
    pattern = os.path.expandvars(path.expanduser())
    return [Path(match) for match in sorted(glob.glob(pattern, recursive=True)) or [pattern]]  # noqa: PTH207


def _with_paths_expanded(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, Path) for item in value):
        return [match for item in value for match in _expanded(item)]
    if not isinstance(value, Path):
        return value
    if len(matches := _expanded(value)) > 1:
        raise InputError(f"{value} matches {len(matches)} files or folders. Name one.")
    return matches[0]


class App(typer.Typer):
    """Windows' shells leave ~ and wildcards to the program. Typer would expand them in every argument, text too."""

    def command(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        register = super().command(*arguments, **options)

        def decorate(function: Callable[..., None]) -> Callable[..., None]:
            @functools.wraps(function)
            def expanding(**given: Any) -> None:
                function(**{name: _with_paths_expanded(value) for name, value in given.items()})

            register(expanding if sys.platform == "win32" else function)
            return function

        return decorate


def _show_version(asked: bool) -> None:
    if asked:
        say(f"wm-uncertainty {version('wm-uncertainty')}")
        raise typer.Exit


def new_app(purpose: str) -> typer.Typer:
    app = App(help=purpose, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def options(
        _: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
    ) -> None:
        pass

    return app


def run_app(app: typer.Typer) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # Windows would write a file or a pipe in a code page that lacks Δ
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        app(windows_expand_args=False)
    except (InputError, OSError) as error:
        console(stderr=True).print(f"Error: {describe(error)}", style="red", soft_wrap=True)
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would spend a second at its exit on looking for garbage
