"""The `cellmig wound` commands."""

from typing import Annotated

import typer
from typer import Option

from . import common, reading

app = typer.Typer(help="Closing speeds from wound widths, areas or closure over time.", no_args_is_help=True)


@app.command(cls=reading.Wounds)
def fit(
    context: typer.Context,
    files: common.Files,
    control: common.Control = None,
    doubling_time: Annotated[
        float | None, Option(metavar="HOURS", help="Of uncrowded cells. With it, widths also give a diffusivity.")
    ] = None,
    no_proliferation: Annotated[
        bool, Option("--no-proliferation", help="Division was blocked. Widths then also give a diffusivity.")
    ] = False,
    edge_density: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="The share of the sheet's density that marks the edge. Default: any from 0.1 to 0.5."
        ),
    ] = None,
    out: common.OutFolder = None,
    overwrite: common.Overwrite = False,
    seed: common.SeedOption = None,
    workers: common.WorkersOption = None,
    as_json: common.Json = False,
) -> None:
    """Find how fast each wound closes, and whether a treatment changes that."""
    from ..wound.fit import fit_wounds

    result = fit_wounds(
        reading.read(context, files),
        control=control,
        doubling_time=doubling_time,
        proliferation=not no_proliferation,
        edge_density=edge_density,
        seed=seed,
        workers=workers,
    )
    common.deliver(result, out, overwrite, as_json)
