"""Seeding, the executor, progress and Ctrl-C, for all parallel work.

Each batch is seeded from the caller's seed and its own index, so the number and kind of workers never
change a result.
"""

import os
import secrets
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from rich.console import Console
from rich.progress import Progress

from .errors import InputError

if TYPE_CHECKING:
    from distributed import Client

Seed: TypeAlias = int | np.random.Generator | None
Workers: TypeAlias = "int | Executor | Client | None"
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

console = Console(stderr=True, force_jupyter=False, markup=False, highlight=False, quiet="CELLMIG_QUIET" in os.environ)
_QUEUED_BATCHES = 256  # bounds the memory held by results that wait for their turn


class _ThreadState(threading.local):
    in_batch = False
    has_bar = False


_this_thread = _ThreadState()


def choose_seed(seed: int | None) -> int:
    """`seed`, or a fresh one for a result to record."""
    if seed is None:
        return secrets.randbits(31)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)


def generator(seed: Seed) -> np.random.Generator:
    """A generator seeded by `seed`. A generator is handed back as it is, so that calls can share one stream."""
    return seed if isinstance(seed, np.random.Generator) else np.random.default_rng(choose_seed(seed))


def run_batches(
    work: Callable[[Item, np.random.Generator], Outcome],
    items: Sequence[Item],
    *,
    seed: Seed,
    workers: Workers = None,
    description: str = "Working",
) -> Iterator[Outcome]:
    """Yield `work(item, rng)` for each item, in order.

    `workers` is a number of threads (default: one per core), an executor or a Dask client; for the last, `work` and
    the items must pickle. Ctrl-C drops the batches that have not started. A batch that calls this again runs
    its inner batches itself.
    """
    entropy = int(generator(seed).integers(2**63))
    tasks = [(work, item, entropy, index) for index, item in enumerate(items)]
    if _this_thread.in_batch:
        yield from (_run_batch(*task) for task in tasks)
        return
    pending: deque[Future[Outcome]] = deque()
    with _executor(workers) as executor, progress(description, len(tasks)) as advance:
        try:
            for done in range(len(tasks)):
                waiting = tasks[done + len(pending) : done + _QUEUED_BATCHES]
                pending.extend(executor.submit(partial(_run_batch, *task)) for task in waiting)
                while not wait([pending[0]], timeout=0.2).done:
                    pass  # Windows hears no Ctrl-C during a wait
                yield pending.popleft().result()
                advance(1)
        finally:
            for future in pending:
                future.cancel()


def _run_batch(work: Callable[[Item, np.random.Generator], Outcome], item: Item, entropy: int, index: int) -> Outcome:
    outer = _this_thread.in_batch
    _this_thread.in_batch = True
    try:
        return work(item, np.random.default_rng([entropy, index]))
    finally:
        _this_thread.in_batch = outer


@contextmanager
def _executor(workers: Workers) -> Iterator[Executor]:
    if isinstance(workers, Executor):
        yield workers
    elif workers is None or isinstance(workers, int | np.integer):
        if workers is not None and not 1 <= workers <= 1024:
            raise InputError(f"The number of workers must be from 1 to 1024, not {workers}.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        pool = ThreadPoolExecutor(workers or cores)
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    elif not hasattr(workers, "get_executor"):
        raise InputError(f"`workers` must be a whole number, an executor or a Dask client, not {workers!r}.")
    else:
        if not workers.nthreads():  # no error, since an adaptive cluster starts workers only when it has tasks
            warnings.warn("The Dask cluster has no workers. Waiting for one to join.", stacklevel=1)
        yield workers.get_executor(pure=False)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal's standard error until the block ends. Yields the function that advances it."""
    on_terminal = console.is_terminal and console.file.isatty()  # a notebook's kernel passes rich's own test
    if not on_terminal or _this_thread.in_batch or _this_thread.has_bar:
        yield lambda steps: None
        return
    _this_thread.has_bar = True
    try:
        with Progress(console=console, transient=True) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        _this_thread.has_bar = False


@contextmanager
def serial_linear_algebra() -> Iterator[None]:
    """Keep BLAS on one thread: its own threads fight the workers, and its sums depend on their number."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (loads the second BLAS, so that the controller finds it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
