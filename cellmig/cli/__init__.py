"""The command line. Commands import the science when they run, so that help answers at once."""

import io
import os
import sys

import typer

from ..errors import InputError
from . import design, power, read, reading, scratch, spheroid, wound
from .once import OptionsOnce

app = typer.Typer(
    cls=OptionsOnce,
    help="Closing speeds from wound widths, motility and adhesion from cell positions, and growth laws from spheroids.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
scratch.app.command("read", cls=reading.Positions)(read.read_scratch)
scratch.app.command("design", cls=reading.Positions)(design.design)
spheroid.app.command("read", cls=reading.Sizes)(read.read_spheroid)
wound.app.command("read", cls=reading.Wounds)(read.read_wound)
app.add_typer(wound.app, name="wound")
app.add_typer(scratch.app, name="scratch")
app.add_typer(spheroid.app, name="spheroid")
app.command("power")(power.power)


def main() -> None:
    """Run the command line. Bad input exits with 2, and Ctrl-C with 130."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has no λ
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as exit_request:
        if exit_request.code == 130:
            print("Stopped.", file=sys.stderr, flush=True)
            os._exit(130)  # a plain exit would wait for the batches that are still running
        raise
