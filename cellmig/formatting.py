"""How a number is written for people. Sentences and tables both come here, so that they always agree."""

import math
from collections.abc import Iterable, Mapping, Sequence

_PLAIN = (1e-4, 1e7)  # numbers beyond these sizes get an exponent
_LISTED = 6  # names in a sentence


def number(value: float | None) -> str:
    """Three significant figures, or a whole number from 100 up: 0.0307, −2.54, 1,234, ∞. A missing one is empty."""
    if value is None or math.isnan(value):
        return ""
    sign, size = "−" if value < 0 else "", abs(value)
    if math.isinf(size):
        return f"{sign}∞"
    if 100 <= size < _PLAIN[1]:
        return f"{sign}{size:,.0f}"
    if size == 0 or _PLAIN[0] <= size < 100:
        return f"{sign}{size:.3g}"
    digits, exponent = f"{size:.2e}".split("e")
    return f"{sign}{float(digits):g}e{number(int(exponent))}"


def with_interval(found: Mapping[str, float], unit: str = "", *, explained: bool = False) -> str:
    """A median and its interval: "365 µm²/h (304 to 438)". The first in a text is `explained` as a 90% interval."""
    median = f"{number(found['median'])} {unit}".rstrip()
    if not number(found["q05"]):  # as for a mean of one replicate
        return median
    lead = "90% interval " if explained else ""
    return f"{median} ({lead}{number(found['q05'])} to {number(found['q95'])})"


def counted(count: int, noun: str) -> str:
    """A count and its noun: "1 well", "1,200 wells"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str], last: str = "and") -> str:
    """Names in a sentence: "A, B and C". A long list ends in "and 9 more"."""
    items = list(names)
    if len(items) > _LISTED:
        items[_LISTED - 1 :] = [f"{len(items) - _LISTED + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def named(noun: str, names: Sequence[str]) -> str:
    """Names after their noun: "group A", "groups A and B"."""
    return f"{noun if len(names) == 1 else f'{noun}s'} {listed(names)}"
