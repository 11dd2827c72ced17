"""Where the splits run, and how their progress is shown."""

import contextlib
import datetime
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from survkern.errors import DataError

_SECONDS_BETWEEN_LINES = 30
# One split to a batch, so that each is saved as soon as it is done.
_AS_THEY_COME = {"return_as": "generator_unordered", "batch_size": 1}


def _follow_parent() -> None:
    """In a worker: leave Ctrl-C to the parent, and end when it ends, even by ``kill -9``."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def pool(jobs: int, scheduler: str | None, tasks: int) -> Iterator[joblib.Parallel]:
    """Local processes, no more than there are cores, or the workers of a Dask cluster."""
    if scheduler is None:
        count = min(joblib.effective_n_jobs(jobs), joblib.cpu_count(), max(tasks, 1))
        yield joblib.Parallel(count, initializer=_follow_parent, **_AS_THEY_COME)
        return
    try:
        from distributed import Client
    except ImportError:
        raise DataError("A scheduler needs Dask: install survkern's 'cluster' extra.") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise DataError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, joblib.parallel_config(backend="dask", wait_for_workers_timeout=600):
        yield joblib.Parallel(-1, **_AS_THEY_COME)


@contextlib.contextmanager
def progress(total: int, done: int, shown: bool) -> Iterator[Callable[[], None]]:
    """A bar with the time left, or in a log a line now and then. Call the result per split."""
    console = Console(stderr=True, quiet=not shown)
    if done:
        console.print(f"Resuming: {done:,} of {total:,} splits are already saved.")
    live = shown and (console.is_terminal or console.is_jupyter)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(
        *columns, console=console, transient=True, speed_estimate_period=3600, disable=not live
    )
    task = bar.add_task("Splits", total=total, completed=done)
    last_line = time.monotonic()

    def advance() -> None:
        nonlocal last_line
        bar.advance(task)
        if not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line, state = time.monotonic(), bar.tasks[0]
            left = state.time_remaining
            estimate = "" if left is None else f", {datetime.timedelta(seconds=left)} left"
            console.print(f"{state.completed:,.0f} of {total:,} splits{estimate}")

    with bar if live else contextlib.nullcontext():
        yield advance
