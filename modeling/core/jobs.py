"""Running many independent jobs: on this machine's cores or on a cluster, resumably, with progress."""

import hashlib
import json
import pickle
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from participants.errors import InputError
from participants.files import short_hash, write_whole

Rows = list[dict[str, Any]]
Job = Callable[..., Rows]
_WORTH_PROCESSES_S = 3  # less work than this does not repay starting them


@cache
def package_hash() -> str:
    """Changes with any source file that a job's result can depend on."""
    root = Path(__file__).parent.parent
    sources = sorted(path for name in ("modeling", "participants", "stimuli") for path in (root / name).rglob("*.py"))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Runner:
    """Where jobs run. None of this changes their results."""

    cores: int | None = None  # None for all
    scheduler: str | None = None  # the address of a Dask scheduler
    checkpoints: Path | None = None  # finished jobs are kept here, and not run again
    progress: bool = False

    def __post_init__(self) -> None:
        if self.cores is not None and self.cores < 1:
            raise InputError("The number of cores must be at least 1.")

    def run(self, label: str, job: Job, tasks: Sequence[tuple[Any, ...]], *, compiled: bool) -> Rows:
        """The rows of `job(*task)` for every task, in the order of the tasks. A `compiled` job releases the GIL."""
        files = [self._checkpoint(job, task) for task in tasks]
        done = {index: json.loads(file.read_bytes()) for index, file in enumerate(files) if file and file.exists()}
        if done and self.progress:
            Console(stderr=True).print(f"Going on from {len(done)} of {len(tasks)} finished jobs.")
        waiting = [(job, package_hash(), index, task) for index, task in enumerate(tasks) if index not in done]
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), disable=not self.progress) as bar:
            line = bar.add_task(label, total=len(tasks), completed=len(done))
            for index, rows in self._on_cluster(waiting) if self.scheduler else self._here(waiting, compiled):
                done[index] = rows
                if (file := files[index]) and not any(row.get("error") for row in rows):
                    write_whole(file, json.dumps(rows))
                bar.advance(line)
        return [row for index in range(len(tasks)) for row in done[index]]

    def discard_checkpoints(self) -> None:
        if self.checkpoints:
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def _checkpoint(self, job: Job, task: tuple[Any, ...]) -> Path | None:
        return (
            self.checkpoints
            and self.checkpoints / f"{short_hash(repr((package_hash(), job.__name__, _identity(task))).encode())}.json"
        )

    def _here(self, calls: list[tuple[Any, ...]], compiled: bool) -> Iterator[tuple[int, Rows]]:
        cores, done = self.cores or joblib.cpu_count(), 0
        # Threads cost nothing to start. Python code needs processes, so it runs here until they would pay.
        while not compiled and done < len(calls):
            started = time.perf_counter()
            yield _call(*calls[done])
            done += 1
            if (
                done > 1
                and cores > 1
                and (time.perf_counter() - started) * (len(calls) - done - 1) > _WORTH_PROCESSES_S
            ):
                break
        if calls[done:]:
            if not compiled:
                pickle.dumps(calls[done])  # here, where a model that cannot be sent can say so
            pool = joblib.Parallel(cores, backend="threading" if compiled else "loky", return_as="generator_unordered")
            yield from pool(joblib.delayed(_call)(*call) for call in calls[done:])

    def _on_cluster(self, calls: list[tuple[Any, ...]]) -> Iterator[tuple[int, Rows]]:
        try:
            from distributed import Client, as_completed
        except ImportError:
            raise InputError('A scheduler needs Dask. In the clone, run: pip install ".[cluster]"') from None
        pickle.dumps(calls[:1])  # as above
        try:
            client = Client(self.scheduler, timeout="10s")
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.scheduler} ({error}).") from None
        with client:
            if not client.nthreads() and self.progress:
                Console(stderr=True).print("Waiting for workers to join the scheduler.")
            for future in as_completed([client.submit(_call, *call, pure=False) for call in calls]):
                yield future.result()


def _identity(value: Any) -> Any:
    """A task, with each model and data set as its fingerprint. A user's function cannot be hashed as it is."""
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if is_dataclass(value):
        return [_identity(getattr(value, field.name)) for field in fields(value)]
    return [_identity(item) for item in value] if isinstance(value, list | tuple) else value


def _call(job: Job, expected_code: str, index: int, task: tuple[Any, ...]) -> tuple[int, Rows]:
    if package_hash() != expected_code:
        raise InputError("A worker has another version of wm-uncertainty. Install the same one everywhere.")
    return index, job(*task)
