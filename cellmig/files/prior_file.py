"""Priors files: TOML that names a `scipy.stats` distribution for any parameter."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from scipy import stats

from ..errors import InputError

_EXAMPLE = '{ dist = "uniform", loc = 0, scale = 60 }'


def read_priors(path: str | PathLike[str]) -> dict[str, Any]:
    """Frozen `scipy.stats` distributions by parameter name, for the `priors` argument of a fit."""
    try:
        entries = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read it as a TOML file of priors ({error}).") from error
    return {name: _distribution(entry, f"{path}, {name}") for name, entry in entries.items()}


def _distribution(entry: Any, place: str) -> Any:
    if not isinstance(entry, dict) or "dist" not in entry:
        raise InputError(f"{place}: write the prior as a table, such as {_EXAMPLE}.")
    arguments = dict(entry)
    family = getattr(stats, str(arguments.pop("dist")).lower(), None)
    if not isinstance(family, stats.rv_continuous):
        raise InputError(f"{place}: {entry['dist']!r} is not a continuous scipy.stats distribution. Try {_EXAMPLE}.")
    try:
        return family(**{name: float(value) for name, value in arguments.items()})
    except (TypeError, ValueError) as error:
        wanted = ", ".join(filter(None, [family.shapes, "loc, scale"]))
        raise InputError(f"{place}: {family.name} takes the numbers {wanted}.") from error
