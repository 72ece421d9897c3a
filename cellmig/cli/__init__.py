"""The command line. Commands import the science when they run, so that help answers at once."""

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ..errors import InputError
from . import design, read, reading, scratch, spheroid
from .once import OptionsOnce

app = typer.Typer(
    cls=OptionsOnce,
    help="Motility and adhesion from scratch assays, and growth laws from spheroid sizes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
scratch.app.command("read", cls=reading.Positions)(read.read_scratch)
scratch.app.command("design", cls=reading.Positions)(design.design)
spheroid.app.command("read", cls=reading.Sizes)(read.read_spheroid)
app.add_typer(scratch.app, name="scratch")
app.add_typer(spheroid.app, name="spheroid")


def main() -> None:
    """Run the command line. Bad input exits with 2, and Ctrl-C with 130."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has no λ
    try:
        with _prompt_interrupts():
            app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as exit_request:
        if exit_request.code == 130:
            _stop()
        raise


@contextmanager
def _prompt_interrupts() -> Iterator[None]:
    """Python hears Ctrl-C only between calls to compiled code, and a compiler's call can be long. A thread hears it."""

    def watch() -> None:
        with listener:
            while heard := listener.recv(1):
                if heard[0] == signal.SIGINT:
                    time.sleep(1)  # the main thread's chance to tidy up and stop by itself
                    _stop()

    listener, speaker = socket.socketpair()
    speaker.setblocking(False)
    threading.Thread(target=watch, daemon=True).start()
    previous = signal.set_wakeup_fd(speaker.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        speaker.close()


def _stop() -> None:
    print("Stopped.", file=sys.stderr, flush=True)
    os._exit(130)  # a plain exit would wait for the batches that are still running
