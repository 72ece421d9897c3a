"""`simulate_summaries` beside the textbook loop, both with the PCF, in CPU time on one core; then on two workers.

The two take turns, so that both meet the same load on the machine. The PC-3 wells need the public data.
With the argument `mechanisms`, only they are timed.
"""

import sys
import time

import numpy as np
import textbook

import cellmig
from cellmig import Assay, Conditions, datasets

DRAWS, TURNS = 10_240, 3
rng = np.random.default_rng(1)


def at_the_truth(count):
    return np.full(count, 30.0), np.full(count, 0.25), np.zeros(count)


def from_the_papers_prior(count):
    return rng.uniform(0, 60, count), rng.uniform(-0.2, 1, count), np.zeros(count)


def around_pc3(count):
    return rng.uniform(0.3, 1.4, count), rng.uniform(-0.3, 0, count), rng.uniform(0.03, 0.06, count)


def with_mechanisms(draw, crowding, rise):
    """Draws that also have a crowding exponent and a rise in both rates, each uniform in its range."""
    return lambda count: (*draw(count), rng.uniform(*crowding, count), rng.uniform(*rise, count))


def ours(assay, draws, workers):
    arguments = dict(zip(("motility", "adhesion", "proliferation"), draws[:3], strict=True))
    if len(draws) > 3:
        crowding, rise = draws[3:]
        times, pace = assay.wells[0].times, np.column_stack([np.ones(len(rise)), rise])
        arguments["conditions"] = Conditions(crowding, [times[1] - times[0]], hop_pace=pace, division_pace=pace)
    return cellmig.simulate_summaries(assay, model="B", **arguments, statistics=["pcf"], seed=rng, workers=workers)


def theirs(assay, draws):
    runs = (textbook.wells(assay, *each) for each in zip(*draws, strict=True))
    return np.array([np.mean([textbook.pcf(frames) for frames in wells], axis=0) for wells in runs])


def timed(clock, function, *arguments):
    start = clock()
    return function(*arguments), clock() - start


def compare(name, assay, draw, sample, count=DRAWS):
    """`sample` is the number of draws that the textbook loop gets in each turn."""
    ours(assay, draw(512), 1), theirs(assay, draw(1))  # compile
    our_seconds = their_seconds = 0
    gaps = []
    for _ in range(TURNS):
        draws = draw(count)
        # An even sample by cost, so that the two are charged for like work.
        costs = draws[0] * np.maximum(1 - draws[1], 1) ** 3
        if len(draws) > 3:
            costs *= np.exp(4 * draws[3]) * (1 + draws[4])
        chosen = np.argsort(costs)[count // sample // 2 :: count // sample]
        rows, seconds = timed(time.process_time, ours, assay, draws, 1)
        our_seconds += seconds / count / TURNS
        plain, seconds = timed(time.process_time, theirs, assay, [values[chosen] for values in draws])
        their_seconds += seconds / len(chosen) / TURNS
        gaps.extend(plain[:, 0] - rows[chosen, 0])
    disagreement = np.mean(gaps) / (np.std(gaps) / np.sqrt(len(gaps)))
    assert abs(disagreement) < 4.5, "the two simulate different models"
    print(f"| {name} | {their_seconds * 1e3:.1f} ms | {our_seconds * 1e6:.0f} µs | {their_seconds / our_seconds:.0f} |")


def mechanisms(pc3, tall):
    def slow(count):
        return rng.uniform(0.1, 0.4, count), *around_pc3(count)[1:]

    crowded, unchanged, rising = (0.6, 0.9), (1, 1), (1.5, 3)
    compare("PC-3 with crowding", pc3, with_mechanisms(slow, crowded, unchanged), 8, DRAWS // 4)
    compare("PC-3 with rates that rise", pc3, with_mechanisms(around_pc3, (0, 0), rising), 8, DRAWS // 4)
    compare("PC-3 with both", pc3, with_mechanisms(slow, crowded, rising), 8, DRAWS // 4)
    compare("23 × 184 with both", tall, with_mechanisms(around_pc3, crowded, rising), 8, DRAWS // 4)


def main():
    textbook.seed(1)
    pc3 = cellmig.map_cells(datasets.pc3_scratch(), spacing=24, seed=1).runs.assay
    tall = Assay.realisable(rows=184, replicates=1)
    print("| assay | textbook loop | cellmig | ratio |\n|---|---|---|---|")
    mechanisms(pc3, tall)
    if sys.argv[1:] == ["mechanisms"]:
        return
    compare("23 × 184", tall, at_the_truth, 40)
    compare("23 × 184, the paper's whole prior", tall, from_the_papers_prior, 40)
    compare("23 × 23", Assay.realisable(replicates=1), at_the_truth, 256)
    compare("ideal, 100 × 100", Assay.ideal(replicates=1), at_the_truth, 32)
    compare("ideal, the paper's whole prior", Assay.ideal(replicates=1), from_the_papers_prior, 32)
    compare("nine PC-3 wells, with proliferation", pc3, around_pc3, 40)
    draws = at_the_truth(4 * DRAWS)
    one, two = np.min(
        [[timed(time.perf_counter, ours, tall, draws, n)[1] for n in (1, 2)] for _ in range(TURNS)], axis=0
    )
    print(f"\nTwo workers are {one / two:.2f} times as fast as one, in wall time on 23 × 184.")


if __name__ == "__main__":
    main()
