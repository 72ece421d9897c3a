"""What the name of a file, a sheet, an image or a well says."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from ...errors import InputError
from ..tables.table import Table, listed
from ..tables.units import duration

IMAGE_SUFFIX = r"(?i)(?:\.ome)?\.(?:tiff?|png|jpe?g|bmp|czi|nd2|lif|lsm|oi[bfr]|ims|vsi|zvi|avi|stk)\b"
_NUMBER = r"\d+(?:\.\d+)?"
_UNIT = r"days?|d|hours?|hrs?|h|mins?|minutes?|(?<=h\d\d)m"
# One letter before a number is no unit: H1 and D2 are wells.
_WITH_UNIT = re.compile(
    rf"(?i)(?:(?<![^\W_])t?|(?<=[a-z]{{2}}))((?:{_NUMBER} ?(?:{_UNIT}))+)(?![^\W_])"
    rf"|(?<![a-z])((?:day|hour)[ _]?{_NUMBER})(?![^\W_])"
)
_COUNTED = re.compile(r"(?i)(?<![a-z])(?:t|tp|time|timepoint|frame)[ _=]?(\d+)(?![^\W_])")
_STAMP = re.compile(
    r"(?<!\d)(20\d\d)[y_.-]?(0[1-9]|1[0-2])[m_.-]?(0[1-9]|[12]\d|3[01])d?"
    r"(?:[ _T-]+([01]\d|2[0-3])[h:_.-]?([0-5]\d)m?(?:[:_.-]?[0-5]\ds?)?)?(?![^\W_])"
)
_WELL = re.compile(r"(?<![^\W_])(?i:well)?([A-Pa-p])-?0?([1-9]\d?)(?![^\W_])")
_FIELD = re.compile(r"(?i)[ _,-]*(s|site|f|fld|field|fov|p|pos|position|image|img|scene)?[ _#]*\d+")
_LAYER = re.compile(
    r"""(?ix) (?<![^\W_]) (?: (?:ch|channel|z|plane)[ _]?\d+ | [cz]=\d+ | (?<=_)(?-i:c\d+)
        | dapi|hoechst|fitc|tritc|cy[35]|phase|brightfield | nuclei|cytoplasm|(?<=_)cells | (?<=\()(?:red|green|blue)
    ) (?![^\W_])
    | (?-i: (?:(?<=\b[A-P]\d)|(?<=_[A-P]\d)|(?<=[A-P]\d\d)) _?w\d+ ) (?![^\W_])  # a wavelength, after a well
    | ^C\d(?=-.*[A-P]\d)  # from ImageJ's Split Channels
    """
)
_COLOUR = re.compile(r"(?i)(?<![^\W_])(red|green|blue|[cgry]fp|mcherry|bf)(?![^\W_])")  # may also name a cell line
_PATTERN_FIELDS = {
    "time": r"\d+(?:[.,]\d+)?(?: ?[a-z]+)??",
    **dict.fromkeys(("id", "group", "block", "dose", "site"), ".+?"),
}
_SAME_AS = {"replicate": "id", "well": "id", "spheroid": "id", "field": "site"}


class Named(NamedTuple):
    """What a name says. `time` is text: a date, or a number with its unit if it has one."""

    id: str
    time: str | None = None
    group: str | None = None
    block: str | None = None
    dose: str | None = None
    site: str | None = None


def table_names(tables: list[Table]) -> list[str]:
    """For each table, as much of its folders, file name and sheet name as tells it from the others."""
    paths = [table.path.absolute() for table in tables]
    if len(set(paths)) == 1 < len(paths):
        return [str(table.sheet) for table in tables]
    folders = [path.parent.parts for path in paths]
    shared = _shared(folders)
    sheets = Counter(paths)
    return [
        "/".join([*path.with_suffix("").parts[shared:], *([table.sheet or ""] * (sheets[path] > 1))])
        for table, path in zip(tables, paths, strict=True)
    ]


def read_name(name: str, pattern: str | None = None) -> Named:
    """Split a name by `pattern`, or else take out the last time in it and leave the rest as the well."""
    if pattern is not None:
        return _by_pattern(name, pattern)
    stamp = _STAMP.search(name)
    undated = _without(name, stamp) if stamp and (stamp[4] or "y" in stamp[0]) else name
    if times := list(_WITH_UNIT.finditer(undated)) or list(_COUNTED.finditer(undated)):
        time = max(reversed(times), key=lambda match: match[0].upper() not in ("2D", "3D"))  # as in 3D culture
        return Named(_without(undated, time), time[time.lastindex or 0])
    if stamp:
        return Named(_without(name, stamp), "{}-{}-{} {}:{}".format(*stamp.groups("00")))
    return Named(name)


def plate_position(name: str) -> str | None:
    """The place on a plate that a name gives, such as B2 in ``scan_B02_data``. None unless it gives just one."""
    found = {row.upper() + column for row, column in _WELL.findall(name)}
    return found.pop() if len(found) == 1 else None


def well_of_field(name: str, *, numbered: bool) -> str:
    """The well of a field such as ``B2_s1`` or ``B2, Image 1``; or ``B2_1``, if fields may be just `numbered`."""
    for well in _WELL.finditer(name):
        field = _FIELD.fullmatch(name, well.end())
        if field and well[1].isupper() and (field[1] or numbered):
            return name[: well.end()]
    return name


def are_one_film(names: Iterable[str]) -> bool:
    """Whether the names of images differ in nothing but a time or a counter."""
    ids = {read_name(name).id for name in names}
    return len({(re.sub(r"\d+", "", name), plate_position(name)) for name in ids}) == 1


def refuse_layers(names: Collection[str]) -> None:
    """Names that differ only in a channel or a plane are views of one field, and must not pass as several wells."""
    views: dict[str, list[str]] = {}
    for name in names:
        field = _LAYER.sub("", name)
        field = _COLOUR.sub("", field) if plate_position(field) else field
        if field != name:
            views.setdefault(field.strip("_- ()"), []).append(name)
    for field, alike in views.items():
        if len(alike) + (field in names) > 1:
            raise InputError(
                f"The names {listed([*alike, *{field}.intersection(names)])} seem to be channels or planes of one "
                "field. Which one should be read? Give only its files, or keep its rows with --select. "
                "If they are separate wells, say so with --name-pattern or --file-wells."
            )


def without_numbering(names: Collection[str]) -> dict[str, str]:
    """Each name without what all share, its place on the plate and its number: ``ctrl`` for ``PC3_ctrl_2_May``."""
    words = {name: re.findall(r"[^ _/]+[ _/]*", name) for name in names}
    bare = [[word.rstrip(" _/") for word in found] for found in words.values()]
    start, end = _shared(bare), _shared([found[::-1] for found in bare])
    stems = {name: "".join(found[start : len(found) - end]).strip(" _/") for name, found in words.items()}
    if len({plate_position(stem) for stem in stems.values()} - {None}) == len(stems):
        return {name: _WELL.sub("", stem).replace("()", "").strip(" _/-") for name, stem in stems.items()}
    counted: dict[str, dict[str, int]] = {}
    for name, stem in stems.items():
        if match := re.fullmatch(r"(?i)(.+?)[ _/#.-]+(?:rep(?:licate)?|well|r|n)?[ _#]?(\d\d?)", stem):
            counted.setdefault(match[1], {})[name] = int(match[2])
    numbered: dict[str, str] = {}
    for stem, numbers in counted.items():
        # Numbers with gaps, as in drug_1 and drug_10, may be doses.
        if sorted(numbers.values()) == list(range(1, len(numbers) + 1)):
            numbered |= dict.fromkeys(numbers, stem)
    return stems | numbered if numbered else {name: name for name in names}


def _shared(names: Sequence[Sequence[str]]) -> int:
    """How many parts all these names start with."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))))


def _without(name: str, part: re.Match[str]) -> str:
    pieces = (name[: part.start()].rstrip("_- ") + name[part.end() :]).split("/")
    return "/".join(piece.strip("_- ") for piece in pieces if piece.strip("_- ")) or "1"


def _by_pattern(name: str, pattern: str) -> Named:
    pieces = re.split(r"\{(\w*)\}", re.sub(r"\.(csv|tsv|txt|xml|xlsx?)$", "", pattern))
    fields = [_SAME_AS.get(field, field) for field in pieces[1::2]]
    if not fields or set(fields) - set(_PATTERN_FIELDS) or len(set(fields)) < len(fields) or pattern.count("*") > 3:
        raise InputError(
            "--name-pattern takes {well}, {time}, {group}, {dose}, {block} and {field} once each, and up to three * "
            f"for any text, as in '*_{{group}}_{{well}}_{{time}}h'. It cannot use {pattern!r}."
        )
    pieces[::2] = [re.escape(text).replace(r"\*", ".*") for text in pieces[::2]]
    pieces[1::2] = [f"(?P<{field}>{_PATTERN_FIELDS[field]})" for field in fields]
    # Folders that the pattern does not mention still tell wells apart.
    match = re.fullmatch("(?P<folder>.*/)?" + "".join(pieces), name, re.IGNORECASE)
    if match is None:
        raise InputError(f"The name {name!r} does not fit --name-pattern {pattern!r}. Use * for any text.")
    found = match.groupdict()
    if "time" in found:
        letters = re.match(r" ?[A-Za-z]+", name[match.end("time") :])
        if letters and duration(found["time"] + letters[0]) is not None:
            found["time"] += letters[0]
    found["id"] = (found.pop("folder") or "") + (found.get("id") or found.get("group") or "1")
    return Named(**found)
