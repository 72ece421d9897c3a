"""The fit of a scratch assay, from a table of cells to a result."""

from .fitting import fit_scratch
from .result import ScratchFit

__all__ = ["ScratchFit", "fit_scratch"]
