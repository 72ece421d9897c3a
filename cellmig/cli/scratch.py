"""The `cellmig scratch` commands that simulate and fit."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from ..errors import InputError
from . import common, reading
from .read import position_facts

app = typer.Typer(help="Motility, adhesion and proliferation from scratch assays.", no_args_is_help=True)

Models = Annotated[
    str,
    Option("--model", metavar="both|A|B", help="Adhesion rule: A is w(n) = 1 − nα, and B is w(n) = (1 − α)ⁿ."),
]
Across = Annotated[
    Literal["auto", "x", "y"], Option(case_sensitive=False, help="The files' axis that crosses the wound.")
]
Edges = Annotated[
    Literal["auto", "wall", "reservoir"],
    Option(case_sensitive=False, help="reservoir: the crowded side is topped up, and the far edge is open."),
]
Floor = Annotated[
    float | None, Option(metavar="DENSITY", help="The share of sites that the reservoir fills. Default: 0.6.")
]
NoProliferation = Annotated[bool, Option("--no-proliferation", help="The cells do not divide.")]
ErrorFree = Annotated[
    bool,
    Option(
        "--error-free",
        help="Assume identical wells, every cell seen and frames aligned, as the paper does. For simulated data.",
    ),
]


def parse_field(text: str) -> tuple[float, float]:
    """A field's size as typed: 1440x1900."""
    try:
        width, height = map(float, re.split("[xX×]", text))
    except ValueError as error:
        raise InputError(f"Write --field as two lengths in µm, such as 1440x1900, not {text!r}.") from error
    return width, height


def parse_numbers(option: str, text: str) -> list[float]:
    """The numbers of an option as typed: 4,8,12."""
    try:
        return [float(number) for number in text.split(",")]
    except ValueError as error:
        raise InputError(f"Write --{option} as numbers with commas between, such as 4,8,12, not {text!r}.") from error


@app.command()
def simulate(
    assay: Annotated[
        Literal["ideal", "realisable"],
        Option(case_sensitive=False, help="ideal: 100 columns between walls. realisable: 23, fed by a reservoir."),
    ],
    model: Annotated[str, Option(metavar="A|B", help="The adhesion rule.")],
    motility: Annotated[float, Option(metavar="PER_HOUR", help="A lone cell's hops per hour.")],
    adhesion: Annotated[float, Option(metavar="ALPHA", help="From −1/3 to 1/3 for A, and from −1/3 to 1 for B.")],
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    proliferation: Annotated[float, Option(metavar="PER_HOUR", help="A lone cell's divisions per hour.")] = 0,
    rows: Annotated[int | None, Option(help="Sites along the wound. Default: 100 if ideal, else 23.")] = None,
    replicates: Annotated[int | None, Option(help="Wells. Default: 10 if ideal, else 5.")] = None,
    times: Annotated[str, Option(metavar="T,T,...", help="Hours of the frames after the start.")] = "4,8,12",
    overwrite: common.Overwrite = False,
    seed: common.SeedOption = None,
    workers: common.WorkersOption = None,
    as_json: common.Json = False,
) -> None:
    """Simulate an assay, and write the cells' positions, at the centres of 26 µm sites with x across the wound."""
    import cellmig

    from ..files.saved import staged_file

    hours = parse_numbers("times", times)
    sizes = {name: size for name, size in {"rows": rows, "replicates": replicates}.items() if size is not None}
    experiment = getattr(cellmig.Assay, assay)(times=hours[hours[0] == 0 :], **sizes)
    with staged_file(out, overwrite=overwrite) as staged:
        cells = cellmig.simulate(
            experiment,
            model=model,
            motility=motility,
            adhesion=adhesion,
            proliferation=proliferation,
            seed=seed,
            workers=workers,
        ).positions()
        cells.to_csv(staged, index=False)
    common.show(position_facts(cells), [f"Wrote {len(cells):,} simulated positions to {out}."], as_json)


@app.command(cls=reading.Positions)
def fit(
    context: typer.Context,
    files: common.Files,
    spacing: Annotated[float, Option(metavar="UM", help="The width of a lattice site in µm. `read` suggests one.")],
    field: Annotated[
        str | None, Option(metavar="XxY", help="The image's size in µm, from 0. Default: the extent of all frames.")
    ] = None,
    tracks: Annotated[
        Path | None,
        Option(metavar="FILE", help="Tracks of some of the cells: replicate, time, x, y, track, in hours and µm."),
    ] = None,
    across: Across = "auto",
    edges: Edges = "auto",
    floor: Floor = None,
    model: Models = "both",
    no_proliferation: NoProliferation = False,
    priors: common.PriorsFile = None,
    error_free: ErrorFree = False,
    simulations: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many data sets to simulate in all, such as 20000. Default: as many as still help.",
        ),
    ] = None,
    other_spacing: Annotated[
        list[float] | None, Option(metavar="UM", help="Also fit at this spacing, to show how much it matters.")
    ] = None,
    control: common.Control = None,
    out: common.OutFolder = None,
    overwrite: common.Overwrite = False,
    seed: common.SeedOption = None,
    workers: common.WorkersOption = None,
    scheduler: common.Scheduler = None,
    as_json: common.Json = False,
) -> None:
    """Infer motility, adhesion and proliferation, and check that the model reproduces the data."""
    from ..files.positions import read_positions
    from ..files.prior_file import read_priors
    from ..scratch.assay import PAPER_FLOOR
    from ..scratch.fit import fit_scratch

    cells = reading.read(context, files)
    with common.chosen_workers(workers, scheduler) as chosen:
        result = fit_scratch(
            cells,
            spacing=spacing,
            tracks=read_positions(tracks) if tracks else None,
            field=parse_field(field) if field else None,
            across=across,
            edges=edges,
            floor=PAPER_FLOOR if floor is None else floor,
            model=model,
            proliferation=not no_proliferation,
            priors=read_priors(priors) if priors else None,
            error_free=error_free,
            simulations=simulations,
            control=control,
            other_spacings=other_spacing or (),
            seed=seed,
            workers=chosen,
        )
    common.deliver(result, out, overwrite, as_json)
