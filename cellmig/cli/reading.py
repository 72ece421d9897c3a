"""Commands that read files. Declare one with ``cls=Positions``, ``Sizes`` or ``Wounds``, and call `read` in it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from ..errors import InputError
from .common import check_out

if TYPE_CHECKING:
    import pandas as pd

Text = str | None
Texts = list[str] | None


def _shared_options(
    pixel_size: Annotated[
        float | None, Option(metavar="UM", help="Size of a pixel in µm, for files in pixels.")
    ] = None,
    time_unit: Annotated[Text, Option(metavar="UNIT", help="Unit of the file's times: s, min, h or days.")] = None,
    frame_interval: Annotated[Text, Option(metavar="TIME", help="Time between frames, such as 15min.")] = None,
    columns: Annotated[
        Texts, Option("--column", metavar="ROLE=NAME", help="A column, by heading or number, as in group=Medium.")
    ] = None,
    select: Annotated[Texts, Option(metavar="COLUMN=A,B", help="Keep only the rows with one of these values.")] = None,
    groups: Annotated[
        Texts, Option("--group", metavar="NAME=A,B", help="A group and its wells, such as drug=B2,C*.")
    ] = None,
    plate_map: Annotated[Text, Option(metavar="FILE", help="A table of each well's treatment, dose and block.")] = None,
    sheets: Annotated[Texts, Option("--sheet", metavar="NAME", help="A sheet to read; repeat for more.")] = None,
    file_times: Annotated[Text, Option(metavar="T,T,...", help="The time of each file or sheet, in order.")] = None,
    file_wells: Annotated[Text, Option(metavar="A,B,...", help="The well of each file or sheet, in order.")] = None,
    file_groups: Annotated[Text, Option(metavar="A,B,...", help="The group of each file or sheet, in order.")] = None,
    file_doses: Annotated[Text, Option(metavar="D,D,...", help="The dose of each file or sheet, in order.")] = None,
    file_blocks: Annotated[Text, Option(metavar="A,B,...", help="The block of each file or sheet, in order.")] = None,
    name_pattern: Annotated[
        Text, Option(metavar="PATTERN", help="What names of files or images carry, as in {group}_{well}_{time}h.")
    ] = None,
    decimal: Annotated[Text, Option(metavar="point|comma", help="The decimal mark, where it is in doubt.")] = None,
    date_order: Annotated[Text, Option(metavar="dmy|mdy", help="Day or month first, where it is in doubt.")] = None,
) -> None:
    """The options of every reader."""


def _position_options(
    length_unit: Annotated[Text, Option(metavar="UNIT", help="Unit of the positions: um, mm, nm or pixel.")] = None,
    all_cells: Annotated[bool, Option("--all-cells", help="State that a table of tracks leaves no cell out.")] = False,
) -> None:
    """The options of `read_positions` alone."""


def _size_options(
    measure: Annotated[Text, Option(metavar="NAME", help="The sizes are: radius, diameter, area or volume.")] = None,
    size_unit: Annotated[Text, Option(metavar="UNIT", help="Unit of the sizes, such as um, mm2 or 1e-3mm3.")] = None,
    logarithm: Annotated[Text, Option(metavar="e|10|2", help="The base, for sizes given as logarithms.")] = None,
    number_by_order: Annotated[
        bool, Option("--number-by-order", help="The k-th row at each time is spheroid k.")
    ] = False,
    average: Annotated[bool, Option("--average", help="Use each group's mean radius at each time.")] = False,
) -> None:
    """The options of `read_sizes` alone."""


def _wound_options(
    measure: Annotated[Text, Option(metavar="NAME", help="The values are: width, area, closure or open.")] = None,
    length_unit: Annotated[Text, Option(metavar="UNIT", help="Unit of the widths or areas: um, mm or pixel.")] = None,
    image_height: Annotated[
        Text, Option(metavar="LENGTH", help="The length of wound in an image, as in 904px. Turns areas into widths.")
    ] = None,
) -> None:
    """The options of `read_wounds` alone."""


class _ReadingCommand(TyperCommand):
    """A command that takes a reader's options after its own, and keeps those that were given for `read`."""

    reader: str
    own_options: Callable[..., None]

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.reader_options = []
        for declaration in (type(self).own_options, _shared_options):
            holder = typer.Typer(add_completion=False)
            holder.command()(declaration)
            self.reader_options += typer.main.get_command(holder).params
        self.params += self.reader_options

    def invoke(self, ctx: Any) -> Any:
        values = {option: ctx.params.pop(option.name) for option in self.reader_options}
        given = {
            option: value for option, value in values.items() if value is not False and value not in (None, (), [])
        }
        if given and not ctx.params["files"]:
            raise InputError(f"{next(iter(given)).opts[0]} does nothing without files to read. Leave it out.")
        check_out(ctx.params.get("out") and Path(ctx.params["out"]), ctx.params.get("overwrite", False))
        ctx.obj = self.reader, {option.name: _parsed(option.opts[0], value) for option, value in given.items()}
        return super().invoke(ctx)


class Positions(_ReadingCommand):
    """A command whose argument `files` holds cell positions."""

    reader, own_options = "read_positions", _position_options


class Sizes(_ReadingCommand):
    """A command whose argument `files` holds spheroid sizes."""

    reader, own_options = "read_sizes", _size_options


class Wounds(_ReadingCommand):
    """A command whose argument `files` holds wound widths, areas or closure."""

    reader, own_options = "read_wounds", _wound_options


def read(context: typer.Context, files: list[Path]) -> "pd.DataFrame":
    """The tidy table in `files`, read with the options that the command was given."""
    import cellmig

    reader, options = context.obj
    table: pd.DataFrame = getattr(cellmig, reader)(files, **options)
    return table


def _parsed(flag: str, value: Any) -> Any:
    """An option's text as the reader takes it."""
    if flag.startswith("--file-"):
        return _split(value)
    if flag not in ("--column", "--select", "--group"):
        return value
    pairs: dict[str, list[str]] = {}
    for text in value:
        name, equals, rest = text.partition("=")
        if not equals:
            raise InputError("Write --column, --select and --group with an =, as in x=XM, Dose=0,10 and drug=B2,B3.")
        pairs.setdefault(name.strip().lower() if flag == "--column" else name, []).append(rest)
    if flag != "--column":
        return {name: _split(",".join(texts)) for name, texts in pairs.items()}
    for role, headings in pairs.items():
        if len(headings) > 1:
            raise InputError(f"--column {role} is given twice. Give it once.")
    return {role: headings[0] for role, headings in pairs.items()}


def _split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]
