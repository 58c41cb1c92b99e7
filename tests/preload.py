"""What the fork server of `tests.commands` loads once. None of the product is here, so each run imports that afresh."""

import importlib

from numba.core.registry import cpu_target

LIBRARIES = """
    chardet filelock fontTools.subset formulaic jinja2 joblib matplotlib.backends.backend_agg
    matplotlib.backends.backend_pdf matplotlib.figure pandas pydantic.main rich.progress rich.table scipy.optimize
    scipy.stats tenacity tomlkit typer
"""

for name in LIBRARIES.split():
    importlib.import_module(name)
cpu_target.target_context.refresh()  # Numba otherwise does this at the first call of compiled code
