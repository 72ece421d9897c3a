"""What all results share: a thin wrapper on an `xarray.DataTree`, which holds everything that they know."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypedDict, TypeVar

import pandas as pd
import xarray as xr

from .files.saved import write_tree
from .formatting import counted

QUOTED_ROWS = 8  # as many as fit on a report's first screen


class Details(TypedDict):
    """Settings and findings that are not arrays. Each kind of result adds its own. A missing number is None."""

    seed: int
    warnings: list[str]
    notes: list[str]


class Trust(NamedTuple):
    """How far a result can be trusted, and the `reason` in a sentence or two."""

    level: Literal["passed", "caution", "failed"]
    reason: str


OwnDetails = TypeVar("OwnDetails", bound=Details)


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC, Generic[OwnDetails]):
    """A result. `tree` has ArviZ's groups (`posterior`, `observed_data`, ...), so ArviZ opens what `save` writes.

    A report opens with the `title`, `finding`, `trust` and `quoted` rows. The rest of the `verdict` and the whole
    `summary` come further down.
    """

    tree: xr.DataTree
    kind: ClassVar[str]
    title: ClassVar[str] = ""

    @classmethod
    def build(cls, groups: Mapping[str, xr.Dataset], details: OwnDetails) -> Self:
        """Wrap the arrays in `groups`, with the `details` and the versions of the software."""
        tree = xr.DataTree.from_dict(groups)
        versions = {name: version(name) for name in ("cellmig", "numpy", "scipy", "numba")}
        tree.attrs = {"kind": cls.kind, "details": _with_infinities({**details, "versions": versions})}
        return cls(tree)

    @classmethod
    def from_format_1(cls, tree: xr.DataTree) -> Self:
        """What cellmig 0.1.0 saved, as a result of today."""
        return cls(tree)

    @cached_property
    def details(self) -> OwnDetails:
        """Settings and findings that are not arrays, such as the seed, versions and priors."""
        return json.loads(self.tree.attrs["details"])

    @property
    def versions(self) -> dict[str, str]:
        """The software that made the result."""
        return json.loads(self.tree.attrs["details"])["versions"]

    @property
    def warnings(self) -> list[str]:
        """Caveats, in plain words."""
        return self.details["warnings"]

    @property
    def notes(self) -> list[str]:
        """What was assumed on the way, such as a unit or the direction of the wound."""
        details: Details = self.details
        return details.get("notes", [])

    def finding(self) -> list[str]:
        """What was found: the one to three sentences of the `verdict` that matter most."""
        return self.verdict()[:2]

    def trust(self) -> Trust:
        """Whether the finding can be trusted. It has "failed" if the model does not describe the data."""
        if self.warnings:
            return Trust("caution", f"Read the {counted(len(self.warnings), 'caveat')} before you quote a number.")
        return Trust("passed", "No check raised a caveat.")

    def quoted(self) -> pd.DataFrame:
        """The few rows of the `summary` to quote, with their index. Each says whose it is."""
        return self.summary().head(QUOTED_ROWS)

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The quantities that people quote, as a table."""

    @abstractmethod
    def verdict(self) -> list[str]:
        """The answer, in plain sentences."""

    @abstractmethod
    def methods(self) -> str:
        """A paragraph for a methods section: the model, the priors and the algorithm."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command line prints with ``--json``."""

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a netCDF file, which `cellmig.load` and ArviZ open."""
        write_tree(self.tree, path, overwrite=overwrite)

    def __repr__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([*self.verdict(), *notes, *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        from .report import notebook_html

        return notebook_html(self)


def to_json(value: object) -> str:
    """Strict JSON: numpy values become plain ones, and a number that is not finite becomes null."""
    return json.dumps(json.loads(_with_infinities(value), parse_constant=lambda name: None))


def _with_infinities(value: object) -> str:
    return json.dumps(value, default=lambda array: array.tolist())
