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
        str | None,
        Option(
            metavar="LAW,LAW,...",
            help="Laws to compare. Default: gompertz,constant,variable,richards, and greenspan for cores. Also: exact.",
        ),
    ] = None,
    from_day: Annotated[
        float | None,
        Option(metavar="DAY", help="Leave out earlier readings. Default: those from while the spheroids are forming."),
    ] = None,
    treated_from: Annotated[
        float | None, Option(metavar="DAY", help="The day on which all but the controls were treated.")
    ] = None,
    forecast: Annotated[
        float | None, Option(metavar="DAY", help="Forecast each spheroid's radius on this day.")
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
    """Find how spheroids grow, which growth law they support, and whether a treatment changes them."""
    from ..files.prior_file import read_priors
    from ..spheroid.fit import fit_spheroids

    sizes = reading.read(context, files)
    with common.chosen_workers(workers, scheduler) as chosen:
        result = fit_spheroids(
            sizes,
            laws=None if laws is None else laws.lower().replace(",", " ").split(),
            errors=errors,
            scale=scale,
            priors=read_priors(priors) if priors else None,
            from_day=from_day,
            treated_from=treated_from,
            forecast=forecast,
            control=control,
            seed=seed,
            workers=chosen,
        )
    common.deliver(result, out, overwrite, as_json)
