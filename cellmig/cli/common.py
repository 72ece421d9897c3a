"""Options and output that the commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..errors import InputError

if TYPE_CHECKING:
    from ..batches import Workers
    from ..result import Result

_WORKER_SECONDS = 15

Files = Annotated[list[Path], Argument(metavar="FILE...", help="The files to read.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
SeedOption = Annotated[int | None, Option("--seed", help="The same seed gives the same result. Default: a fresh one.")]
WorkersOption = Annotated[int | None, Option("--workers", help="Threads to use. Default: one per core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
PriorsFile = Annotated[
    Path | None,
    Option(
        "--priors",
        metavar="FILE",
        help="A TOML file that gives parameters a scipy.stats distribution, one to a line, as in "
        '`NAME = {dist = "uniform", loc = 0, scale = 2}`.',
    ),
]
Control = Annotated[str | None, Option(metavar="GROUP", help="Compare every other group with this one.")]
OutFolder = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Write report.html, summary.csv, result.nc and figures here.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]


@contextmanager
def chosen_workers(workers: int | None, scheduler: str | None) -> Iterator["Workers"]:
    """The number of threads, or a client of the cluster."""
    if scheduler is None:
        yield workers
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from error
    try:
        client = Client(scheduler, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).") from error
    with client:
        if not client.nthreads():
            warn([f"The scheduler has no workers. Waiting {_WORKER_SECONDS} seconds for one."], "Note")
            try:
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            except TimeoutError as error:
                raise InputError(
                    f"The Dask scheduler at {scheduler} has no workers. Start one with: dask worker {scheduler}"
                ) from error
        yield client


def check_out(out: Path | None, overwrite: bool) -> None:
    """Refuse, before any work, an output folder that holds an earlier result or cannot be written."""
    if out is not None:
        from ..report import check_folder

        check_folder(out, overwrite=overwrite)


def warn(messages: list[str], label: str = "Warning") -> None:
    """Print messages on standard error."""
    for message in messages:
        print(f"{label}: {message}", file=sys.stderr)


def show(facts: dict[str, Any], lines: list[str], as_json: bool) -> None:
    """Print `facts` as JSON, or else `lines`."""
    if as_json:
        from ..result import to_json

        lines = [to_json(facts)]
    print("\n".join(lines))


def deliver(result: "Result", out: Path | None, overwrite: bool, as_json: bool) -> None:
    """Print a result, what it assumed and its warnings, and write its report."""
    from ..report import write_report
    from ..report.answer import Answer

    show(result.to_dict(), [] if as_json else Answer.of(result).lines(), as_json)
    warn(result.notes, "Note")
    warn(result.warnings)
    if out is not None:
        warn([str(write_report(result, out, overwrite=overwrite))], "Report")
