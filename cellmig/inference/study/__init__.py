"""Units (wells, wounds, spheroids) in groups, blocks, series and doses: what differs, at what dose, with what power.

Every fit uses it in the same way, with or without groups, so that `cellmig power` can read any saved result::

    places = study.layout(table, "replicate")      # before any work: these two refuse bad input
    control = study.check_control(control, places)
    units = [places[name].unit(name, draws) for name, draws in each_unit.items()]
    found = study.compare(units, [DIFFUSIVITY, PROLIFERATION], control=control, noun="well")
    details = {"study": found, "warnings": [*warnings, *found["warnings"]], ...}

`places[name].label` is the group as results name it, with its dose if it has several. Units with different labels
must never be pooled. A unit's draws must come from its own data, and not be shrunk towards other units'. Nothing here
draws random numbers. The result then shows ``details["study"]`` through:

- ``to_dict``: merge in `json_keys(found)`, which are ``groups``, ``differences`` and ``dose_response``.
- ``verdict``: put `describe(found)` first. It is empty for a single group, and its first sentence is the headline.
- ``summary``: `rows(found)`, among which `quoted_rows(found)` chooses. `effect_table(found)` has a row per group.
- ``methods``: append `methods(found)`.
- figures: ``plots.study.figures(found)``, a list of one captioned figure, or of none for a single group.
- ``from_format_1``: `from_format_1(...)` makes a `Study` of the comparison that 0.1.0 saved, with the same numbers.
"""

from .comparison import FALSE_ALARM_RATE, compare
from .first_release import compare_groups, from_format_1
from .places import ALL, Place, Unit, arrange, check_control, layout
from .record import Difference, DoseResponse, Row, Study, json_keys, quoted_rows, rows
from .wording import describe, effect_table, methods

__all__ = [
    "ALL",
    "FALSE_ALARM_RATE",
    "Difference",
    "DoseResponse",
    "Place",
    "Row",
    "Study",
    "Unit",
    "arrange",
    "check_control",
    "compare",
    "compare_groups",
    "describe",
    "effect_table",
    "from_format_1",
    "json_keys",
    "layout",
    "methods",
    "quoted_rows",
    "rows",
]
