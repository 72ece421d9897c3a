"""What all results share: a thin wrapper on an `xarray.DataTree`, which holds everything that they know."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from typing import Any, ClassVar, Self

import pandas as pd
import xarray as xr

from .files.saved import write_tree


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """A result. `tree` has ArviZ's groups (`posterior`, `observed_data`, ...), so ArviZ opens what `save` writes."""

    tree: xr.DataTree
    kind: ClassVar[str]

    @classmethod
    def build(cls, groups: dict[str, xr.Dataset], /, *, seed: int, warnings: list[str], **details: Any) -> Self:
        """Wrap `groups`. `details` are settings and findings that are not arrays; they are kept as JSON."""
        tree = xr.DataTree.from_dict(groups)
        details["versions"] = {name: version(name) for name in ("cellmig", "numpy", "scipy", "numba")}
        tree.attrs = {"kind": cls.kind, "details": to_json({"seed": seed, "warnings": warnings, **details})}
        return cls(tree)

    @property
    def details(self) -> dict[str, Any]:
        """Settings and findings that are not arrays, such as the seed, versions and priors."""
        return json.loads(self.tree.attrs["details"])

    @property
    def warnings(self) -> list[str]:
        """Caveats, in plain words."""
        return self.details["warnings"]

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
        return "\n".join([*self.verdict(), *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        from .report import notebook_html

        return notebook_html(self)


def to_json(value: Any) -> str:
    """Strict JSON: numpy values become plain ones, and a number that is not finite becomes null."""
    loose = json.dumps(value, default=lambda array: array.tolist())
    return json.dumps(json.loads(loose, parse_constant=lambda name: None))
