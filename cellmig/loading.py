"""Opening a saved result as the kind of result that it was."""

from os import PathLike

from .errors import InputError
from .files.saved import read_tree
from .power import PowerPlan
from .result import Result
from .scratch.fit import ScratchFit
from .scratch.plan import ScratchPlan
from .spheroid.result import SpheroidFit
from .wound.result import WoundFit


def load(path: str | PathLike[str]) -> Result:
    """Open a `result.nc` that a fit or a plan saved."""
    tree, format_version = read_tree(path)
    for kind in (ScratchFit, ScratchPlan, SpheroidFit, WoundFit, PowerPlan):
        if kind.kind == tree.attrs.get("kind"):
            return kind.from_format_1(tree) if format_version == 1 else kind(tree)
    raise InputError(f"{path} is not a kind of result that this cellmig knows.")
