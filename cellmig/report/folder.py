"""The folder that ``--out`` writes."""

import os
from itertools import count
from os import PathLike
from pathlib import Path

from ..errors import InputError
from ..files.saved import check_writable, staging_folder
from ..files.spreadsheet import write_csv
from ..result import Result
from .figures import draw_figures
from .page import report_html

PAGE, SUMMARY, SAVED = "report.html", "summary.csv", "result.nc"


def check_folder(folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Refuse a folder that cannot be written, or that holds an earlier result and may not lose it."""
    if os.path.isfile(folder):  # noqa: PTH113  (pathlib raises on a folder that may not be read)
        raise InputError(f"{folder} is a file. Give the name of a folder for the report.")
    for name in (PAGE, SUMMARY, SAVED):
        check_writable(Path(folder, name), overwrite=overwrite)


def write_report(result: Result, folder: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write report.html, summary.csv, result.nc and each figure as SVG, all or none. Returns the page's path.

    With `overwrite`, an earlier report and its figures are replaced. No other file in the folder is touched.
    """
    folder = Path(folder)
    check_folder(folder, overwrite=overwrite)
    earlier = _listed_figures(folder / PAGE)
    figures = [figure._replace(file=_free_name(folder, figure.file, earlier)) for figure in draw_figures(result)]
    with staging_folder(folder, outdated=earlier) as stage:
        for figure in figures:
            (stage / figure.file).write_text(figure.svg, "utf-8")
        (stage / PAGE).write_text(report_html(result, figures), "utf-8")
        write_csv(result.summary(), stage / SUMMARY)
        result.save(stage / SAVED)
        check_folder(folder, overwrite=overwrite)  # another run may have finished meanwhile
    return folder / PAGE


def _listed_figures(page: Path) -> set[str]:
    """The files of figures that an earlier report wrote."""
    text = page.read_text("utf-8", errors="replace") if page.exists() else ""
    return {file.name for file in page.parent.glob("*.svg") if f'<figure data-file="{file.name}">' in text}


def _free_name(folder: Path, name: str, earlier: set[str]) -> str:
    """`name`, or a numbered one if the user has a file of their own by that name."""
    names = (name if number == 1 else name.replace(".svg", f"-{number}.svg") for number in count(1))
    return next(name for name in names if name in earlier or not (folder / name).exists())
