"""What may pass for adhesion, or hide it: cells missed in crowds, and cells forced on to sites.

Later frames cannot show whether cells were missed: fewer contacts may as well mean weaker adhesion. But cells that were
seeded at random touch as often as chance says, so a first frame that looks random has lost few, and one short of
contacts may have lost some.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from ...inference.pooling import Term
from ..assay import Well
from ..mapping import Mapped
from ..statistics import contacts, tally

_CHANCE = 0.3  # that any are missed, beforehand
_SIZE = stats.norm(0.07, 0.04)  # then, of the chance that one neighbour hides a cell: a seventh of a half-full sheet
_RANDOM_START = 0.6  # the chance that the first frame's true contacts are those of random seeding
_OTHER_STARTS = stats.cauchy(0, 0.15)  # what adhesion, or the cells' own width, may do instead, on the same scale
# Contacts per cell, for each cell whose site was taken. It goes beside the taker, so points placed at random gain about
# 0.5. But a frame that is out of register with the lattice loses about 0.25.
_MISPLACED = 0.3


def misplaced_sd(mapped: Mapped) -> float:
    """The allowance for contacts that the lattice makes or hides, which all wells share. 0 if it is negligible."""
    return _MISPLACED * mapped.collided if mapped.collided > 0.01 else 0.0


def missed_term(mapped: Mapped) -> Term:
    """The allowance for missed cells."""
    sizes = np.linspace(0, 0.25, 51)
    # Even of a full sheet, only (1 − m)⁴ would be seen.
    fullest = max(np.quantile((frames > 0).mean(axis=2), 0.9, axis=1).max() for frames in mapped.runs.frames)
    likelihood = stats.norm.cdf((1 - sizes) ** 4, fullest - 0.05, 0.03)
    if mapped.bin_width is None:
        apparent, error = _apparent(mapped.runs.assay.wells)
        seeded = _RANDOM_START * stats.norm.pdf(apparent, sizes, error)
        likelihood *= seeded + (1 - _RANDOM_START) * _OTHER_STARTS.pdf(apparent - sizes)
    some = _CHANCE * likelihood * _SIZE.pdf(sizes) / _SIZE.pdf(sizes).sum()
    mean = np.average(sizes, weights=some)
    sd = np.sqrt(np.average((sizes - mean) ** 2, weights=some))
    chance = some.sum() / (some.sum() + (1 - _CHANCE) * likelihood[0])
    return Term(float(mean), float(sd), reach=0.04, limits=(0, 0.3), chance=float(chance), fitted=False)


def _apparent(wells: Sequence[Well]) -> tuple[float, float]:
    """The chance of hiding a neighbour that would explain the lack of contacts, and its standard error.

    Each cell of a pair hides the other, where a cell at random has a neighbour there only as often as the density ρ. So
    a chance m takes about 2m(1 − ρ)/(1 + m) of the pairs.
    """
    lacking = scale = variance = 0.0
    for well in wells:
        rows, density = well.start.shape[1], well.start.mean(axis=1)
        pairs = 2 * rows * density**2
        lacking -= rows * contacts(tally(np.array([well.start > 0] * 2, np.int32), ["contacts"])).sum()
        scale += 2 * pairs @ (1 - density)
        variance += pairs @ (1 - density) ** 2
    share = min(lacking / max(scale, 1e-9), 0.5)
    return share / (1 - share), max(np.sqrt(variance) / max(scale, 1e-9), 0.01)
