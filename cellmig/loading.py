"""Opening a saved result as the kind of result that it was."""

from os import PathLike
from pkgutil import resolve_name

from .errors import InputError
from .files.saved import read_tree
from .result import Result

# By name, so that opening a wound fit does not wait for the compiler that the others need.
_KINDS = {
    "scratch fit": "cellmig.scratch.fit:ScratchFit",
    "scratch plan": "cellmig.scratch.plan:ScratchPlan",
    "spheroid fit": "cellmig.spheroid.result:SpheroidFit",
    "wound fit": "cellmig.wound.result:WoundFit",
    "power plan": "cellmig.power:PowerPlan",
}


def load(path: str | PathLike[str]) -> Result:
    """Open a `result.nc` that a fit or a plan saved."""
    tree, format_version = read_tree(path)
    if tree.attrs.get("kind") not in _KINDS:
        raise InputError(f"{path} is not a kind of result that this cellmig knows.")
    kind: type[Result] = resolve_name(_KINDS[tree.attrs["kind"]])
    return kind.from_format_1(tree) if format_version == 1 else kind(tree)
