"""Units as files and users write them."""

import re
import unicodedata
from functools import lru_cache

from ...errors import InputError

MICROMETRES = {
    r"nm|nanomet(er|re)s?": 1e-3,
    r"um|microns?|micromet(er|re)s?": 1.0,
    r"mm|millimet(er|re)s?": 1e3,
    r"cm|centimet(er|re)s?": 1e4,
    r"m|met(er|re)s?": 1e6,
}
CUBIC_MICROMETRES = {"pl": 1e3, "nl": 1e6, "ul": 1e9, "ml": 1e12}
HOURS = {
    r"ms|msec|milliseconds?": 1 / 3.6e6,
    r"s|secs?|seconds?": 1 / 3600,
    r"m|mins?|minutes?": 1 / 60,
    r"h|hrs?|hours?": 1.0,
    r"d|days?": 24.0,
    r"wks?|weeks?": 168.0,
}
PIXELS = r"px|pix|pixels?|voxels?"
FRAMES = r"frames?|slices?"

_SIZE_UNIT = re.compile(
    r"(?:x ?)?(?:10\^(-?\d+)|(\d*\.?\d+(?:e[-+]?\d+)?))? ?[x*]? ?([a-z]+) ?\^?([23])?(?:/image|/well)?"
)
_BARE_UNIT = "|".join([*MICROMETRES, *CUBIC_MICROMETRES, *HOURS, PIXELS, FRAMES])
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\W*")
_SUFFIXED = re.compile(rf"(.+?)(?:[ _,./]+in)?[ _,./]+((?:{_BARE_UNIT})\^?[23]?)\.?")
_LONGEST_HEADING = 200


@lru_cache(2**15)
def plain(text: str) -> str:
    """`text` in lower case, with one spelling of µ, of powers and of spaces."""
    if text.isascii() and "\\" not in text:
        return " ".join(text.lower().split())
    text = re.sub("(?<=10)(?=[⁻⁰¹²³⁴-⁹])", "^", text)
    text = unicodedata.normalize("NFKC", text).casefold().replace("\\u00b5", "u")  # ImageJ's escape for µ
    return " ".join(text.translate(str.maketrans("μ×−", "ux-")).split())


def spelt(unit: str) -> str:
    """A unit as a report should show it."""
    text = re.sub(r"(?<![a-z])u(?=[ml])", "µ", plain(unit))
    text = re.sub(r"(?<=m)\^?([23])", lambda power: "²³"[int(power[1]) - 2], text)
    return f"{text}s" if text in ("day", "hour", "week") else text


def split_heading(heading: str) -> tuple[str, str]:
    """The name and the unit in a heading such as ``Radius (µm)`` or ``time_h``. The unit may be empty."""
    text = plain(heading[:_LONGEST_HEADING])
    text = re.sub(r"^(image_)?metadata_(?!t$)", "", text)  # CellProfiler's prefix; its T counts frames
    text = re.sub(r"^(ln|log\d*) ?\((.*)\)$", r"\1 \2", text)
    match = _BRACKETED.fullmatch(text) or _SUFFIXED.fullmatch(text)
    if match and match.re is _SUFFIXED and len(match[2]) == 1 and not re.search(r"time|elapsed|^t$|^age$", match[1]):
        return text, ""  # the D of Spheroid D is not days
    return (match[1], match[2].strip()) if match and match[1] else (text, "")


def is_unit(text: str) -> bool:
    """Whether a cell under a heading holds a unit."""
    return bool(re.fullmatch(rf"[(\[].*[)\]]|(?:{_BARE_UNIT})\^?[23]?|%", plain(text)))


def in_pixels(unit: str) -> bool:
    """Whether `unit` is pixels, or their square or cube."""
    return bool(re.fullmatch(rf"(?:{PIXELS}) ?\^?[23]?", plain(unit)))


def is_size(unit: str) -> bool:
    """Whether `unit` is one of length, area or volume, or is pixels."""
    return in_pixels(unit) or any(micrometres(unit, power) for power in (1, 2, 3))


def micrometres(unit: str, power: int = 1) -> float | None:
    """How many µm to the `power` make one `unit`, such as ``mm`` or ``1e6 um3``. None if it is no such unit."""
    match = _SIZE_UNIT.fullmatch(plain(unit))
    if match is None:
        return None
    exponent, multiple, name, stated_power = match.groups()
    factor = float(f"1e{exponent}" if exponent else multiple or 1)
    if not 1e-30 < factor < 1e30:
        return None
    if power == 3 and name in CUBIC_MICROMETRES:
        return factor * CUBIC_MICROMETRES[name]
    length = _look_up(name, MICROMETRES)
    return None if length is None or int(stated_power or power) != power else factor * length**power


def hours(unit: str) -> float | None:
    """How many hours make one `unit`. None if it is not a unit of time."""
    return _look_up(plain(unit).rstrip("."), HOURS)


def duration(text: str) -> float | None:
    """The hours in text that carries its own unit: ``90 min``, ``1d04h30m``, ``Day 3`` or ``36:30:00``."""
    text = plain(text[:_LONGEST_HEADING]).replace(",", ".")
    if match := re.fullmatch(r"(?:(\d+) days?\.? )?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?", text):
        return sum(
            float(part or 0) * size for part, size in zip(match.groups(), (24, 1, 1 / 60, 1 / 3600), strict=True)
        )
    if match := re.fullmatch(r"([a-z]+)[ _]?(\d+(?:\.\d+)?)", text):
        text = match[2] + match[1]
    part = r"(\d+(?:\.\d+)?) ?([a-z]+)\.? ?"
    if not re.fullmatch(f"(?:{part})+", text):
        return None
    parts = [(float(number), hours(unit)) for number, unit in re.findall(part, text)]
    return sum(number * size for number, size in parts if size) if all(size for _, size in parts) else None


def interval_hours(interval: float | str, hours_per_unit: float) -> float:
    """A frame interval in hours. A bare number is in units of `hours_per_unit`."""
    try:
        value = duration(str(interval)) or float(interval) * hours_per_unit
    except ValueError:
        value = 0
    if not 0 < value < float("inf"):
        raise InputError(f"--frame-interval must be a positive time, such as 15min or 2h, not {interval!r}.")
    return value


def _look_up(name: str, sizes: dict[str, float]) -> float | None:
    return next((size for pattern, size in sizes.items() if re.fullmatch(pattern, name)), None)
