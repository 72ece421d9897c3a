"""The XML files of TrackMate and Cell Counter, as tables."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from ...errors import InputError
from .table import Table

_MAX_DEPTH = 50


def xml_table(path: Path) -> Table:
    """The cells in an XML file, under the headings that the same program gives them in CSV."""
    readers = {"TrackMate": _trackmate, "Tracks": _trackmate_tracks, "CellCounter_Marker_File": _cell_counter}
    try:
        with path.open("rb") as file:
            _, root = next(iterparse(file, ["start"], forbid_dtd=True))
        if root.tag not in readers:
            raise InputError(f"{path} is XML, but not TrackMate's or Cell Counter's. Export the table as CSV.")
        return readers[root.tag](path, _elements(path))
    except DefusedXmlException as error:
        raise InputError(f"{path} declares a document type or entities, which are refused. Export it again.") from error
    except (ParseError, LookupError) as error:
        raise InputError(f"{path}: its XML is damaged ({error}). Export it again.") from error


def _elements(path: Path) -> Iterator[Element]:
    """Each element as it closes. It is then dropped, so a large project never sits in memory as a tree."""
    parents: list[Element] = []
    for event, element in iterparse(path, ["start", "end"], forbid_dtd=True):
        if event == "start":
            parents.append(element)
            if len(parents) > _MAX_DEPTH:
                raise InputError(f"{path}: its XML is nested over {_MAX_DEPTH} deep, which no export is.")
        else:
            yield parents.pop()
            if parents:
                del parents[-1][:]


def _trackmate(path: Path, elements: Iterator[Element]) -> Table:
    headings = ["ID", "POSITION_X", "POSITION_Y", "POSITION_T", "FRAME"]
    spots, linked, tracks, hidden, units = [], [], {}, 0, {}
    for element in elements:
        if element.tag == "Spot" and element.get("VISIBILITY") in ("0", "0.0"):
            hidden += 1
        elif element.tag == "Spot":
            spots.append([element.get(name, "") for name in headings])
        elif element.tag == "Edge":
            linked += [element.get("SPOT_SOURCE_ID"), element.get("SPOT_TARGET_ID")]
        elif element.tag == "Track":
            tracks.update(dict.fromkeys(linked, element.get("TRACK_ID", "")))
            linked = []
        elif element.tag == "Model":
            length = element.get("spatialunits", "")
            units = {1: length, 2: length, 3: element.get("timeunits", "")}
    # Spots whose track was filtered out still crowd their neighbours, so they stay.
    rows = [[*spot, tracks.get(spot[0], "")] for spot in spots]
    table = _table(path, [*headings, "TRACK_ID"], rows, units, "TrackMate project")
    if hidden:
        table.notes.append(f"{path}: {hidden:,} spots that were filtered out in TrackMate were left out.")
    return table


def _trackmate_tracks(path: Path, elements: Iterator[Element]) -> Table:
    rows, track, settings = [], 0, {}
    for element in elements:
        if element.tag == "detection":
            rows.append([element.get("x", ""), element.get("y", ""), element.get("t", ""), str(track)])
        elif element.tag == "particle":
            track += 1
        elif element.tag == "Tracks":
            settings = dict(element.attrib)
    try:
        rows = [[*row, str(float(row[2]) * float(settings.get("frameInterval", 1)))] for row in rows]
    except ValueError as error:
        raise InputError(f"{path}: a frame or the frame interval is not a number. Export it again.") from error
    length = settings.get("spaceUnits", "")
    units = {0: length, 1: length, 4: settings.get("timeUnits", "")}
    return _table(
        path, ["POSITION_X", "POSITION_Y", "FRAME", "TRACK_ID", "POSITION_T"], rows, units, "TrackMate tracks"
    )


def _cell_counter(path: Path, elements: Iterator[Element]) -> Table:
    headings = ["MarkerX", "MarkerY", "MarkerZ", "Type"]
    rows, latest = [], dict[str, str]()
    for element in elements:
        if element.tag == "Marker":
            rows.append([latest.pop(name, "") for name in headings[:3]] + [latest.get("Type", "")])
        else:
            latest[element.tag] = (element.text or "").strip()
    # Markers are in pixels. Later versions of the plug-in add the size of a pixel.
    unit = latest.get("Calibration_Unit", "pixel")
    sizes = [latest.get(f"{axis}_Calibration", "1") for axis in "XY"]
    units = {axis: "pixel" if unit.startswith("pixel") else f"{size} {unit}" for axis, size in enumerate(sizes)}
    table = _table(path, headings, rows, units, "Cell Counter")
    if len({row[3] for row in rows}) > 1:
        table.notes.append(f"{path}: markers of every type were read. Keep some with, say, --select Type=1,2.")
    return table


def _table(path: Path, headings: list[str], rows: list[list[str]], units: dict[int, str], program: str) -> Table:
    table = Table.of(path, headings, rows, "spot")
    table.title, table.units, table.marks = [program], units, {"."}
    return table
