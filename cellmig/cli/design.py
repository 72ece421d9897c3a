"""`cellmig scratch design`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from ..errors import InputError
from . import common, reading
from .scratch import Across, Edges, Floor, Models, NoProliferation, parse_field, parse_numbers

Choices = list[str] | None


def design(
    context: Context,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...]", help="Files of a pilot experiment.")] = None,
    rows: Annotated[Choices, Option(metavar="N,N,...", help="Lengths of the field along the wound, in sites.")] = None,
    width: Annotated[
        Choices, Option("--columns", metavar="N,N,...", help="Its widths across the wound, in sites.")
    ] = None,
    field: Annotated[
        Choices,
        Option(metavar="XxY", help="A field in µm; repeat for more. X crosses the wound, unless the pilot's y does."),
    ] = None,
    replicates: Annotated[Choices, Option(metavar="N,N,...", help="Numbers of wells.")] = None,
    times: Annotated[
        Choices, Option(metavar="T,T,...", help="One schedule, in hours after the first frame; repeat for more.")
    ] = None,
    density: Annotated[
        Choices, Option(metavar="D,D,...", help="Shares of the sites that cells fill, away from the wound.")
    ] = None,
    sides: Annotated[Choices, Option(metavar="1,2", help="How many of the wound's fronts the field shows.")] = None,
    target_sd: Annotated[
        Choices,
        Option(
            metavar="NAME=SD",
            help="Name the cheapest design with this posterior standard deviation, as in contact_factor=0.05. NAME is "
            "motility or proliferation (per hour), diffusivity (µm²/h), adhesion or contact_factor; repeat for more.",
        ),
    ] = None,
    spacing: Annotated[
        float | None, Option(metavar="UM", help="The width of a lattice site in µm. Default, with no pilot: 26.")
    ] = None,
    model: Models = "both",
    no_proliferation: NoProliferation = False,
    priors: common.PriorsFile = None,
    error_free: Annotated[
        bool, Option("--error-free", help="Take the pilot's wells as identical and the model as true, as in `fit`.")
    ] = False,
    pilot_fit: Annotated[
        Path | None, Option(metavar="FILE", help="A pilot's result.nc, in place of its files.")
    ] = None,
    pilot_field: Annotated[str | None, Option(metavar="XxY", help="The pilot's field, as --field of `fit`.")] = None,
    across: Across = "auto",
    edges: Edges = "auto",
    floor: Floor = None,
    simulations: Annotated[int | None, Option(metavar="N", help="Simulated data sets for the pilot's fit.")] = None,
    out: common.OutFolder = None,
    overwrite: common.Overwrite = False,
    seed: common.SeedOption = None,
    workers: common.WorkersOption = None,
    scheduler: common.Scheduler = None,
    as_json: common.Json = False,
) -> None:
    """Rank every combination of the choices by what it is expected to teach, from the prior or from a pilot.

    Whatever is not given comes from the pilot, or else from the realisable assay: five wells of 23 × 23 sites with one
    front, imaged at 0, 4, 8 and 12 hours. With no pilot, --edges and --floor apply to the fields with one front.
    """
    import cellmig

    cells = reading.read(context, files) if files else None
    pilot: Any = cells
    if pilot_fit is not None:
        pilot = cellmig.load(pilot_fit)
        if cells is not None or not isinstance(pilot, cellmig.ScratchFit):
            raise InputError("--pilot-fit takes the result.nc of `cellmig scratch fit`, in place of the pilot's files.")
    pilot_field_size = pilot_field and parse_field(pilot_field)
    fit_options = {
        "field": pilot_field_size,
        "across": across,
        "edges": edges,
        "floor": floor,
        "simulations": simulations,
    }
    with common.chosen_workers(workers, scheduler) as chosen:
        plan = cellmig.plan_scratch(
            pilot,
            rows=_numbers("rows", rows),
            columns=_numbers("columns", width),
            fields=[parse_field(each) for text in field for each in text.split(",")] if field else None,
            replicates=_numbers("replicates", replicates),
            times=[parse_numbers("times", schedule) for schedule in times] if times else None,
            densities=_numbers("density", density),
            sides=_numbers("sides", sides),
            target_sd=dict(_target(each) for text in target_sd or [] for each in text.split(",")),
            spacing=spacing,
            model=None if model.lower() == "both" else model,
            proliferation=False if no_proliferation else None,
            priors=cellmig.read_priors(priors) if priors else None,
            error_free=error_free,
            fit_options={name: value for name, value in fit_options.items() if value not in (None, "auto")},
            seed=seed,
            workers=chosen,
        )
    common.deliver(plan, out, overwrite, as_json)


def _numbers(option: str, texts: list[str] | None) -> Any:
    return parse_numbers(option, ",".join(texts)) if texts else None


def _target(text: str) -> tuple[str, float]:
    name, _, sd = text.partition("=")
    try:
        return name.strip().replace("-", "_"), float(sd)
    except ValueError as error:
        raise InputError(f"Write --target-sd as NAME=SD, such as motility=2, not {text!r}.") from error
