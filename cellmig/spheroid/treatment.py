"""A treatment that starts part-way, under any law.

It dooms a share of the volume, which then clears exponentially. The survivors carry on by the law, at another pace.
So a spheroid can slow, stall, shrink, or shrink and regrow.
"""

import numpy as np

from ..arrays import Array
from .law import Law, Values
from .laws import positive

TREATMENT = (
    positive("kill", "log kill: exp(−kill) of the volume survives", "", 0.5, 1.5),
    positive("pace", "survivors' pace of growth, relative to before", "", 0.6),
    positive("clearance", "rate at which killed volume clears", "per day", 0.3),
)
_MOST_KILL = 20  # leaves less than a cell


def treated_radii(law: Law, days: Array, onset: float, values: Values) -> Array:
    """Radii (curves, times) on `days`, with a treatment from `onset`. Both count from when the radius was `r0`."""
    before = law.radii(values["r0"], np.append(days[days <= onset], onset), values)
    since, dosed = days[days > onset] - onset, before[:, -1]
    if not len(since):
        return before[:, :-1]
    surviving = np.exp(-np.minimum(values["kill"], _MOST_KILL))
    regrown = law.radii(dosed * np.cbrt(surviving), since, values, pace=values["pace"], since=onset)
    doomed = ((1 - surviving) * dosed**3)[:, None] * np.exp(np.outer(-values["clearance"], since))
    return np.hstack([before[:, :-1], np.cbrt(regrown * regrown * regrown + doomed)])
