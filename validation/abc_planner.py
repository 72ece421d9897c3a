"""Does the planner foretell the widths that real fits then reach, and may it scale a strip up to a tall field?

The first two checks are of identical wells, and take about ten minutes of one core. The third is of the PC-3 wells,
needs the public data, and takes about three minutes. With the argument `pc3`, it alone is run.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from cellmig import Assay, datasets, fit_scratch, plan_scratch, simulate
from cellmig.batches import run_batches
from cellmig.inference import Belief, Scale
from cellmig.scratch import paper
from cellmig.scratch.features import Features, FeatureSimulator
from cellmig.scratch.plan.designs import Template
from cellmig.scratch.priors import quantities, scratch_prior

SETTINGS = {
    "the paper's prior": {"model": "B", "proliferation": False, "priors": paper.prior("B").distributions},
    "the default prior": {"model": "B", "proliferation": True, "priors": None},
}
FITS = 64
ALLOWED = (0.9, 1.35)  # the forecast is of a perfect use of the summaries, so a fit may be a little wider


def fitted_widths(settings, truth, rng):
    cells = simulate(Assay.realisable(), model="B", **truth, seed=rng).positions()
    where = {"spacing": 26, "field": (598, 598), "across": "x", "edges": "reservoir"}
    return fit_scratch(cells, **where, **settings, error_free=True, seed=int(rng.integers(2**31))).draws().std()


def against_fits(settings, rng):
    """The mean width of fits over the planner's, and its standard error."""
    prior = scratch_prior("B", settings["priors"], proliferation=settings["proliferation"])
    draws = Belief.build(prior, [Scale(1)] * len(prior.names)).truths(FITS, rng)
    truths = pd.DataFrame(quantities("B", prior, draws, 26)).drop(columns=["diffusivity", "contact_factor"])
    widths = pd.DataFrame(run_batches(partial(fitted_widths, settings), truths.to_dict("records"), seed=rng))
    ratios = (widths / pd.Series(plan_scratch(**settings, seed=1).designs[0]["expected_sd"]))[truths.columns]
    return pd.DataFrame({"fit over forecast": ratios.mean(), "error": ratios.sem()})


def tall_over_strips(rng):
    """Nats by which a field of 184 rows, simulated whole, beats the strips that stand in for it."""
    template, prior = Template(Assay.realisable()), paper.prior("B")
    known = Belief.build(prior, [Scale(0.8, logarithmic=True), Scale(0.2, -1 / 3, 1)])
    tall, truths, gains = template.design._replace(rows=184), known.truths(32, rng), []
    for design in (tall, tall.strip()):
        well = template.well(design, 0, rng)
        information = known.information(FeatureSimulator(well, Features.of(well), "B", prior), truths, rng)
        gains.append(known.forecast(truths, 5 * 184 / design.rows * information, np.random.default_rng(0)).gain.mean())
    return gains[0] - gains[1]


def on_real_wells():
    """For three pilots of six PC-3 wells, the widths of the fit of all nine over those foretold for three more."""
    cells = datasets.pc3_scratch()
    order = cells.groupby("group")["replicate"].transform(lambda wells: pd.factorize(wells)[0])
    cells, options = cells.drop(columns="group"), {"spacing": 24, "model": "B", "seed": 1}
    reached = fit_scratch(cells, **options).draws()[["diffusivity", "contact_factor", "proliferation"]]
    ratios = []
    for left_out in range(3):  # one well of each seeding
        pilot = fit_scratch(cells[order != left_out], **options)
        foretold = pd.Series(plan_scratch(pilot, replicates=[3], seed=1).designs[0]["expected_sd"])
        ratios.append(reached.std() / foretold[reached.columns])
    return pd.DataFrame(ratios)


def main():
    real = on_real_wells()
    print(f"PC-3, fit over forecast:\n{real.round(2).to_string()}")
    missed = not real.mean().between(1 / 1.25, 1.25).all()
    if sys.argv[1:] == ["pc3"]:
        return int(missed)
    rng = np.random.default_rng(1)
    table = pd.concat({name: against_fits(settings, rng) for name, settings in SETTINGS.items()})
    gap = tall_over_strips(rng)
    print(f"{table.round(2).to_string()}\nA tall field gains {gap:.2f} nats more than its strips.")
    ratio, error = table["fit over forecast"], table["error"]
    close = ((ratio + 2 * error > ALLOWED[0]) & (ratio - 2 * error < ALLOWED[1])).all()
    return int(missed or not close or abs(gap) > 0.2)


if __name__ == "__main__":
    sys.exit(main())
