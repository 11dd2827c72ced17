"""Running compiled work in threads, so that it uses the allowed cores and obeys Ctrl-C."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_info

from survkern.arrays import Flags

Job = TypeVar("Job")
Result = TypeVar("Result")
_BRIEF = 20_000  # Rows times terms below which a thread costs more than it gains.


def run_stoppable(
    work: Callable[[Job, Flags], Result], jobs: Sequence[Job], size: int
) -> list[Result]:
    """Call ``work(job, stop)`` for each job.

    Compiled code cannot see Ctrl-C, so long work runs beside the calling thread,
    which raises the ``stop`` flag when it is interrupted. The thread count obeys
    the limit on NumPy's own threads, which worker processes set to one.
    """
    stop = np.zeros(1, bool)
    if size < _BRIEF:
        return [work(job, stop) for job in jobs]
    allowed = [pool["num_threads"] for pool in threadpool_info()] if len(jobs) > 1 else []
    pool = ThreadPoolExecutor(min(allowed, default=1))
    try:
        return list(pool.map(lambda job: work(job, stop), jobs))
    finally:
        stop[0] = True
        pool.shutdown(cancel_futures=True)
