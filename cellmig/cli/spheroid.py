"""The `cellmig spheroid` commands."""

from typing import Annotated, Literal

import typer
from typer import Option

from . import common, reading

app = typer.Typer(help="Growth laws from spheroid sizes over time.", no_args_is_help=True)


@app.command(cls=reading.Sizes)
def fit(
    context: typer.Context,
    files: common.Files,
    errors: Annotated[
        Literal["correlated", "independent"], Option(help="Whether successive readings of a spheroid err alike.")
    ] = "correlated",
    scale: Annotated[
        Literal["radius", "volume", "log"], Option(help="The scale on which errors are Gaussian.")
    ] = "radius",
    laws: Annotated[
        str, Option(metavar="LAW,LAW,...", help="Laws to compare, from gompertz, constant, variable and exact.")
    ] = "gompertz,constant,variable",
    from_day: Annotated[
        float | None, Option(metavar="DAY", help="Leave out earlier readings, while the spheroids are still forming.")
    ] = None,
    priors: common.PriorsFile = None,
    control: common.Control = None,
    out: common.OutFolder = None,
    overwrite: common.Overwrite = False,
    seed: common.SeedOption = None,
    workers: common.WorkersOption = None,
    scheduler: common.Scheduler = None,
    as_json: common.Json = False,
) -> None:
    """Find which growth law each spheroid supports, how strongly, and whether other priors would agree."""
    from ..files.prior_file import read_priors
    from ..spheroid.fit import fit_spheroids

    sizes = reading.read(context, files)
    with common.chosen_workers(workers, scheduler) as chosen:
        result = fit_spheroids(
            sizes,
            laws=laws.lower().replace(",", " ").split(),
            errors=errors,
            scale=scale,
            priors=read_priors(priors) if priors else None,
            from_day=from_day,
            control=control,
            seed=seed,
            workers=chosen,
        )
    common.deliver(result, out, overwrite, as_json)
