"""The `cellmig power` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from . import common


def power(
    result: Annotated[Path, Argument(metavar="RESULT.nc", help="What a fit saved with --out.", show_default=False)],
    change: Annotated[
        str, Option(metavar="QUANTITY=RATIO", help="The treated value over the control's, as in speed=0.7.")
    ],
    chance: Annotated[float, Option("--power", help="The chance of seeing that change.")] = 0.8,
    treatments: Annotated[int, Option(help="How many groups will be compared with the control.")] = 1,
    out: common.OutFolder = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Find how many wells or spheroids, and how many repeats, the next experiment needs to see a change."""
    from ..loading import load
    from ..power import plan_power

    quantity, _, text = change.partition("=")
    try:
        ratio = float(text)
    except ValueError:
        raise InputError(f"Write --change as a quantity and a ratio, as in speed=0.7, not {change!r}.") from None
    common.check_out(out, overwrite)
    plan = plan_power(load(result), quantity.strip(), ratio, power=chance, treatments=treatments)
    common.deliver(plan, out, overwrite, as_json)
