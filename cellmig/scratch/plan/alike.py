"""What designs would show if wells were identical, every cell were seen, and the model were true."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...arrays import Array
from ...batches import Workers, run_batches
from ...inference.forecast import Belief
from ..features import Features, FeatureSimulator
from ..simulation import check_seconds
from .basis import GROUPS, Basis, Outlook
from .designs import Design

_TRUTHS_PER_GROUP = 16
_BLOCKS_PER_TRUTH, _SECONDS = 21, 70  # roughly what a truth takes, and the time of one core to aim below


def alike_outlook(
    basis: Basis, designs: Sequence[Design], frames_seed: int, rng: np.random.Generator, workers: Workers
) -> Outlook:
    """Information then adds up over the imaged area, so one strip of each kind of field is simulated."""
    strips = list(dict.fromkeys(design.strip() for design in designs))
    simulators = {}
    for strip, (name, model), group in product(strips, basis.models.items(), range(GROUPS)):
        assay = basis.template.well(strip, group, np.random.default_rng([frames_seed, group]))
        simulators[strip, name, group] = FeatureSimulator(assay, Features.of(assay), model.rule, model.belief.prior)
    count = _affordable_truths(
        basis, {name: [simulators[each, name, 0] for each in strips] for name in basis.models}, rng
    )
    truths = {name: [model.belief.truths(count, rng) for _ in range(GROUPS)] for name, model in basis.models.items()}
    jobs = [(basis.models[name].belief, each, truths[name][group]) for (_, name, group), each in simulators.items()]
    outcomes = run_batches(_information, jobs, seed=rng, workers=workers, description="Simulating")
    found = dict(zip(simulators, outcomes, strict=True))

    def information(design: Design, name: str) -> Array:
        strip = design.strip()
        copies = design.replicates * design.rows / strip.rows
        return copies * np.concatenate([found[strip, name, group] for group in range(GROUPS)])

    return Outlook({name: np.concatenate(groups) for name, groups in truths.items()}, information)


def _affordable_truths(basis: Basis, simulators: dict[str, list[FeatureSimulator]], rng: np.random.Generator) -> int:
    """Truths in each group, for each model. Many or dear designs get fewer, and so wider error bars."""
    block = 0.0
    for name, (_, _, belief) in basis.models.items():
        typical = belief.parameters(belief.truths(16, rng))
        block += sum(each.seconds(truth[None]) for each in simulators[name] for truth in typical) / len(typical)
    seconds, count = GROUPS * _BLOCKS_PER_TRUTH * block, _TRUTHS_PER_GROUP
    while count > 2 and (count * seconds > _SECONDS or count * len(basis.models) > _TRUTHS_PER_GROUP):
        count //= 2
    check_seconds(count * seconds)
    return count


def _information(job: tuple[Belief, FeatureSimulator, Array], rng: np.random.Generator) -> Array:
    belief, simulator, truths = job
    return belief.information(simulator, truths, rng)
