"""The `read` commands, which show what a fit would be given."""

from typing import TYPE_CHECKING, Any

from typer import Context

from .common import Files, Json, show, warn
from .reading import read

if TYPE_CHECKING:
    import pandas as pd


def position_facts(cells: "pd.DataFrame") -> dict[str, Any]:
    """How many cells and wells there are, and when and where."""
    return {
        "cells": int(cells["count"].sum()) if "count" in cells else len(cells),
        "replicates": cells["replicate"].nunique(),
        "times": sorted(cells["time"].unique().tolist()),
        **{axis: _span(cells[axis]) for axis in "xy" if axis in cells},
    }


def read_scratch(context: Context, files: Files, as_json: Json = False) -> None:
    """Show what is in files of cell positions, and what was assumed in reading them."""
    from ..scratch.field import suggest_spacing
    from ..tidy import as_read

    cells = as_read(read(context, files))
    facts, units = position_facts(cells), cells.attrs["units"]
    times = [f"{time:g}" for time in facts["times"]]
    times = times if len(times) <= 12 else [*times[:3], "...", times[-1]]
    lines = [
        f"Cells: {facts['cells']:,}" + (f", counted in {cells['x'].nunique()} columns" if "count" in cells else ""),
        f"Wells: {_names(cells['replicate'])}",
        f"Times: {len(facts['times']):,} ({', '.join(times)}), in {units['time']}",
        *(f"{axis}: {facts[axis][0]:g} to {facts[axis][1]:g}, in {units['length']}" for axis in "xy" if axis in cells),
    ]
    if "track" in cells:
        facts["tracks"] = len(cells[["replicate", "track"]].dropna().drop_duplicates())
        lines.append(f"Tracks: {facts['tracks']:,}")
    # A spacing in pixels would be copied into --spacing, which is in µm.
    spacing = suggest_spacing(cells) if units["length"] == "µm" and "tracked_subset" not in cells.attrs else None
    facts["suggested_spacing"] = spacing
    if spacing is not None:
        lines.append(f"Suggested spacing: {spacing:.3g} µm, at which the most crowded places would fill the lattice")
    _show(cells, facts, lines, as_json)


def read_spheroid(context: Context, files: Files, as_json: Json = False) -> None:
    """Show what is in files of spheroid sizes, and what was assumed in reading them."""
    from ..tidy import as_read

    sizes = as_read(read(context, files))
    units, measured = sizes.attrs["units"], sizes.dropna(subset="radius")
    facts: dict[str, Any] = {
        "spheroids": sizes["spheroid"].nunique(),
        "readings": len(measured),
        "time": _span(measured["time"]),
        "radius": _span(measured["radius"]),
    }
    lines = [
        f"Spheroids: {_names(sizes['spheroid'])}",
        f"Readings: {len(measured):,}",
        f"Time: {facts['time'][0]:g} to {facts['time'][1]:g}, in {units['time']}",
        f"Radius: {facts['radius'][0]:g} to {facts['radius'][1]:g}, in {units['length']}",
    ]
    if "core" in sizes and sizes["core"].notna().any():
        facts["core"] = _span(sizes["core"])
        lines.append(f"Core: {facts['core'][0]:g} to {facts['core'][1]:g}, in {units['length']}")
    failed = sizes["spheroid"][~(sizes["radius"] > 0)]
    if len(failed):
        sizes.attrs["warnings"].append(f"Spheroids with a zero, negative or missing size: {_names(failed)}.")
    _show(sizes, facts, lines, as_json)


def read_wound(context: Context, files: Files, as_json: Json = False) -> None:
    """Show what is in files of wound widths, areas or closure, and what was assumed in reading them."""
    from ..tidy import as_read

    wounds = as_read(read(context, files))
    measure = next(name for name in ("width", "area", "closure") if name in wounds)
    units, measured = wounds.attrs["units"], wounds.dropna(subset=measure)
    unit = {"width": units["length"], "area": f"{units['length']}²", "closure": "per cent"}[measure]
    facts: dict[str, Any] = {
        "wells": wounds["replicate"].nunique(),
        "readings": len(measured),
        "time": _span(measured["time"]),
        "value": _span(measured[measure]),
        "measure": measure,
    }
    lines = [
        f"Wells: {_names(wounds['replicate'])}",
        f"Readings: {len(measured):,}",
        f"Time: {facts['time'][0]:g} to {facts['time'][1]:g}, in {units['time']}",
        f"{measure.capitalize()}: {facts['value'][0]:g} to {facts['value'][1]:g}, in {unit}",
    ]
    _show(wounds, facts, lines, as_json)


def _show(table: "pd.DataFrame", facts: dict[str, Any], lines: list[str], as_json: bool) -> None:
    attrs = table.attrs
    warnings = [*attrs["warnings"], *([attrs["unknown_units"]] if "unknown_units" in attrs else [])]
    for label in ("group", "block"):
        if label in table:
            facts[f"{label}s"] = table[label].unique().tolist()
            lines.append(f"{label.capitalize()}s: {_names(table[label])}")
    if "dose" in table:
        facts["doses"] = sorted(table["dose"].dropna().unique().tolist())
        lines.append(f"Doses: {', '.join(f'{dose:g}' for dose in facts['doses'])} {attrs['units'].get('dose', '')}")
    facts |= {"units": attrs["units"], "notes": attrs["notes"], "warnings": warnings}
    show(facts, lines + [f"Note: {note}" for note in attrs["notes"]], as_json)
    warn(warnings)


def _span(values: "pd.Series[float]") -> list[float]:
    return [float(values.min()), float(values.max())]


def _names(labels: "pd.Series[str]") -> str:
    from ..files.tables.table import listed

    return f"{labels.nunique():,} ({listed(labels.unique())})"
