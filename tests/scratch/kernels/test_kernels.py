"""Both kernels against exact results, and against each other."""

import itertools
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse.linalg import expm_multiply

from cellmig import Assay, Conditions, simulate, simulate_summaries, statistic
from cellmig.scratch.assay import Well
from cellmig.scratch.conditions import PLAIN
from cellmig.scratch.kernels.block import run_block
from cellmig.scratch.kernels.event import run_events
from cellmig.scratch.rules import rate_table
from cellmig.scratch.statistics import STATISTICS, TALLIED, Tallies, in_turn, spacing, tally, tracks

COLUMNS, ROWS = 4, 3
SITES = list(itertools.product(range(COLUMNS), range(ROWS)))
START = np.array([[1, 1, 0], [1, 0.5, 0], [0, 0.3, 0], [0, 0, 0]])
WELL = Well("1", START, (0.0, 1.0))
LIMIT = 4.5  # standard errors; chance exceeds it once in 10⁵ comparisons
KERNELS = ["event", "block", "tracking block"]


def neighbours(column, row):
    return [(column - 1, row), (column + 1, row), (column, (row + 1) % ROWS), (column, (row - 1) % ROWS)]


def topped_up(cells, floor):
    empty = [(0, row) for row in range(ROWS) if (0, row) not in cells]
    choices = list(itertools.combinations(empty, max(0, floor - ROWS + len(empty))))
    return [(cells | set(added), 1 / len(choices)) for added in choices]


def around(cell, target):
    return [site for site in neighbours(*cell) + neighbours(*target) if site not in (cell, target)]


def transitions(cells, weights, division, floor, crowding):
    for cell in cells:
        crowd = sum(site in cells for site in neighbours(*cell))
        for target in neighbours(*cell):
            if target in cells or target[0] < 0 or (target[0] == COLUMNS and not floor):
                continue
            arrival = {target} if target[0] < COLUMNS else set()
            yield cells | arrival, division / 4
            hopped = cells - {cell} | arrival
            factor = math.exp(crowding and crowding * min(4, sum(site in cells for site in around(cell, target))))
            for after, share in topped_up(hopped, floor) if (cell[0], target[0]) == (0, 1) else [(hopped, 1)]:
                yield after, share * factor * weights[crowd] / 4


@cache
def states():
    grids = np.array(list(itertools.product([0, 1], repeat=len(SITES)))).reshape(-1, COLUMNS, ROWS)
    cells = [frozenset(site for site in SITES if grid[site]) for grid in grids]
    pairs = [
        [
            sum((c, (r + 1) % ROWS) in each for c, r in each if c == column)
            + sum((c + 1, r) in each for c, r in each if c == column)
            for column in range(COLUMNS)
        ]
        for each in cells
    ]
    return grids, cells, moments(grids.sum(axis=2).T, np.transpose(pairs))


def moments(counts, pairs):
    return np.concatenate([counts, counts**2, pairs, counts.sum(axis=0, keepdims=True) ** 2])


@cache
def generator(weights, division, floor, crowding):
    cells = states()[1]
    number = {each: index for index, each in enumerate(cells)}
    moves = [
        (rate, number[after], number[each])
        for each in cells
        for after, rate in transitions(each, weights, division, floor, crowding)
    ]
    rate, to, source = np.transpose(moves)
    flow = sparse.csc_array((rate, (to.astype(int), source.astype(int))), shape=(len(cells),) * 2)
    return flow - sparse.diags_array(flow.sum(axis=0))


@cache
def master_equation(weights, division, floor, crowding=0, periods=((1, 1, 1),)):
    """The moments after `periods`, each of (hours, pace of hops, pace of division)."""
    grids, _, values = states()
    law = np.where(grids, START, 1 - START).prod(axis=(1, 2))
    for hours, hop_pace, division_pace in periods:
        hops, divisions = generator(weights, 0, floor, crowding), generator((0, 0, 0, 0), 1, 0, 0)
        law = expm_multiply(hours * (hop_pace * hops + division_pace * division * divisions), law)
    return values @ law


def group_means(kernel, well, rates, floor, measure, *, groups, size=150, conditions=PLAIN, wanted=TALLIED):
    """Means of independent groups of runs: a block's runs are correlated, so each block is one group."""
    rng = np.random.default_rng(1)
    if kernel == "event":
        runs = run_events(well, floor, conditions.applied_to(np.tile(rates, (groups * size // 4, 1))), rng)
        parts = [tally(frames, wanted, well.followed) for frames in runs]
        return measure(Tallies.joined(parts, np.arange(len(parts)))).T
    # Half of the block has other rates and conditions, as in real use.
    halved = {name: np.tile([1, 0.5], 256) * getattr(conditions, name) for name in ("crowding", "missed")}
    dynamics = replace(conditions, **halved).applied_to(np.tile([rates, rates[::-1] * 1.7], (256, 1)))
    wanted = TALLIED if kernel == "tracking block" else ["contacts"]
    blocks = (run_block(well, floor, dynamics, wanted, rng) for _ in range(groups))
    return np.array([measure(tallies)[:, ::2].mean(axis=1) for tallies in blocks])


def worst_error(means, expected):
    return np.max(np.abs(means.mean(axis=0) - expected) / (means.std(axis=0, ddof=1) / np.sqrt(len(means)) + 1e-12))


def worst_gap(a, b):
    error = np.sqrt(a.var(axis=0) / len(a) + b.var(axis=0) / len(b))
    common = (a != 0).mean(axis=0) > 0.05  # rarer values are far from normal
    return np.max(np.abs(a.mean(axis=0) - b.mean(axis=0))[common] / error[common])


def last_moments(tallies):
    return moments(tallies.counts[-1], tallies.pairs[-1, 0])


def small_lattice(kernel, rates, floor, well=WELL, conditions=PLAIN):
    options = {"groups": 100, "conditions": conditions, "wanted": ["contacts"]}
    return group_means(kernel, well, np.array(rates, float), floor, last_moments, **options)


CASES = {
    "A, adhesion, walls": ("A", 1 / 3, 0, 0, (18, 12, 6, 0)),
    "A, repulsion, reservoir, division": ("A", -0.25, 0.8, 2, (6, 7.5, 9, 10.5)),
    "B, adhesion, reservoir": ("B", 0.5, 0, 3, (6, 3, 1.5, 0.75)),
    "B, repulsion, walls, division": ("B", -1 / 3, 0.6, 0, (6, 8, 32 / 3, 128 / 9)),
    "B, rare escapes, walls": ("B", 0.99, 0, 0, (300, 3, 0.03, 3e-4)),
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("case", CASES)
def test_kernels_solve_the_master_equation(kernel, case):
    model, adhesion, division, floor, weights = CASES[case]
    runs = small_lattice(kernel, rate_table(model, weights[0], adhesion, division)[0], floor)
    assert worst_error(runs, master_equation(weights, division, floor)) < LIMIT


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("case", "rates", "floor"),
    [
        pytest.param("B, repulsion, walls, division", [6, 6, 6, 6, 0.6], 0, id="repulsion clipped at one"),
        pytest.param("A, adhesion, walls", [18, 12, 8, 16 / 3, 0], 0, id="B's weights in place of A's"),
        pytest.param("B, adhesion, reservoir", [6, 3, 1.5, 0.75, 0], 2, id="another floor"),
        pytest.param("A, repulsion, reservoir, division", [6, 7.5, 9, 10.5, 0.2], 2, id="division at a quarter"),
    ],
)
def test_a_wrong_rule_would_be_caught(kernel, case, rates, floor):
    _, _, division, true_floor, weights = CASES[case]
    runs = small_lattice(kernel, np.array(rates, float), floor)
    assert worst_error(runs, master_equation(weights, division, true_floor)) > LIMIT


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("crowding", "floor"), [(0.7, 0), (-1, 2)])
def test_crowding_solves_the_master_equation(kernel, crowding, floor):
    weights = (2, 1.5, 1.2, 0.5)
    runs = small_lattice(kernel, [*weights, 0.5], floor, conditions=Conditions(crowding=crowding))
    assert worst_error(runs, master_equation(weights, 0.5, floor, crowding)) < LIMIT
    assert (
        worst_error(small_lattice(kernel, [*weights, 0.5], floor), master_equation(weights, 0.5, floor, crowding))
        > LIMIT
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_changes_of_pace_solve_the_master_equation(kernel):
    conditions = Conditions(changes=[0.25, 0.5, 7], hop_pace=[0, 0.5, 2, 9], division_pace=[3, 0, 0.5, 9])
    well = Well("1", START, (10.0, 10.5, 11.0))  # one change falls between frames, one on a frame, one after all
    runs = small_lattice(kernel, [3, 2, 1, 1, 1], 0, well, conditions)
    periods = ((0.25, 0, 3), (0.25, 0.5, 0), (0.5, 2, 0.5))
    assert worst_error(runs, master_equation((3, 2, 1, 1), 1, 0, 0, periods)) < LIMIT
    assert worst_error(runs, master_equation((3, 2, 1, 1), 1, 0, 0, periods[::-1])) > LIMIT


@pytest.mark.parametrize("kernel", KERNELS[:2])
def test_a_cell_is_missed_by_its_neighbours(kernel):
    full = Well("1", np.ones((4, 5)), (0.0, 1.0))
    options = {"groups": 60, "conditions": Conditions(missed=0.2)}
    seen = group_means(kernel, full, np.zeros(5), 0, lambda t: t.counts[0] / 5, **options)
    assert worst_error(seen, 0.8 ** np.array([3, 4, 4, 3])) < LIMIT
    assert worst_error(seen, 0.8 ** np.array([4, 4, 4, 4])) > LIMIT


@pytest.mark.parametrize("kernel", KERNELS[:2])
@pytest.mark.parametrize("adhesion", [0.0, 0.4])
def test_still_cells_are_seen_again_in_the_numbers_of_the_first_frame(kernel, adhesion):
    # Without restoring the hidden cells, a second round of missing would take another seventh of them.
    assay = Assay.from_profile([0.75] * 12 + [0] * 12, rows=300, times=[2])
    hiding = Conditions(missed=0.06)
    first = simulate(assay, model="B", motility=6, adhesion=adhesion, conditions=hiding, seed=1).frames[0][-1] > 0
    well = Well("1", first.astype(float), (0.0, 1.0))
    again = group_means(kernel, well, np.zeros(5), 0, lambda t: t.counts[0], groups=4, size=20, conditions=hiding)
    assert again.mean(axis=0).sum() == pytest.approx(first.sum(), rel=0.01)


@pytest.mark.parametrize("kernel", ["event", "tracking block"])
def test_followed_cells_walk_at_random(kernel):
    start = np.zeros((41, 41))
    start[20, [0, 20]] = 1
    well = Well("1", start, (0.0, 1.0), followed=np.array([[20, 0], [20, 20]]))
    means = group_means(kernel, well, np.array([8.0, 8, 8, 8, 0]), 0, lambda t: np.vstack(tracks(t))[1:], groups=40)
    # Each cell makes Pm t/2 = 4 steps along each axis.
    assert worst_error(means, [0, 0, 8, 8]) < LIMIT
    assert worst_error(means, [0, 0, 10, 10]) > LIMIT


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("adhesion", [0.4, -0.3])
def test_model_b_settles_to_its_boltzmann_law(kernel, adhesion):
    grids, _, values = states()
    touching = values[2 * COLUMNS : 3 * COLUMNS].sum(axis=0)
    weight = (grids.sum(axis=(1, 2)) == 5) * (1 - adhesion) ** -touching.astype(float)
    well = Well("1", np.ceil(START), (0.0, 200.0))
    runs = small_lattice(kernel, rate_table("B", 1, adhesion, 0)[0], 0, well)
    assert worst_error(runs, values @ weight / weight.sum()) < LIMIT
    assert worst_error(runs, values @ weight**2 / (weight**2).sum()) > LIMIT


@pytest.mark.parametrize("kernel", KERNELS)
def test_mean_density_diffuses_without_adhesion(kernel):
    well = Assay.ideal(columns=20, rows=70, times=[3]).wells[0]
    steps = np.eye(20, k=1) + np.eye(20, k=-1)
    laplacian = steps - np.diag(steps.sum(axis=0))
    means = group_means(kernel, well, rate_table("A", 10, 0, 0)[0], 0, lambda t: t.counts[0] / 70, groups=30)
    assert worst_error(means, linalg.expm(10 / 4 * 3 * laplacian) @ well.start[:, 0]) < LIMIT
    assert worst_error(means, linalg.expm(10 / 2 * 3 * laplacian) @ well.start[:, 0]) > LIMIT


@pytest.mark.parametrize(
    "assay", [Assay.realisable(replicates=1, times=[1, 3]), Assay.ideal(columns=30, rows=9, replicates=1, times=[1, 3])]
)
def test_kernels_agree_on_every_statistic(assay):
    well = assay.wells[0]

    def runs(kernel, motility):
        rates = rate_table("B", motility, 0.25, 0.1)[0]
        floor = assay.reservoir_cells(well)
        return group_means(kernel, well, rates, floor, lambda t: in_turn(list(STATISTICS), t), groups=40)

    events = runs("event", 30)
    assert worst_gap(events, runs("tracking block", 30)) < LIMIT
    assert worst_gap(events, runs("tracking block", 27)) > LIMIT


def test_kernels_agree_on_spacing_and_tracks_under_all_conditions():
    start = (np.random.default_rng(0).random((12, 9)) < np.linspace(0.8, 0.1, 12)[:, None]).astype(float)
    well = Well("1", start, (0.0, 1.0, 2.0), followed=np.argwhere(start)[::5])
    conditions = Conditions(crowding=0.3, changes=[0.5], hop_pace=[0.5, 1], missed=0.08)

    def measure(tallies):
        return np.vstack([*spacing(tallies).sum(axis=2), *tracks(tallies), tallies.counts[-1], tallies.travel[-1]])

    def means(kernel, conditions):
        return group_means(kernel, well, np.array([3, 2, 1, 1, 0.2]), 6, measure, groups=40, conditions=conditions)

    events = means("event", conditions)
    assert worst_gap(events, means("tracking block", conditions)) < LIMIT
    assert worst_gap(events, means("tracking block", replace(conditions, missed=0.04))) > LIMIT


def test_a_lone_cell_travels_as_a_random_walker():
    start = np.zeros((101, 3))
    start[50, 1] = 1
    assay = Assay(tuple(Well(str(number), start, (0.0, 2.0)) for number in range(600)))
    # Steps left and right are Poisson with mean Pm t/4 each, so E|steps| = 2μ exp(−2μ) [I₀(2μ) + I₁(2μ)] with μ = 5.
    expected = 2.4909602
    events = statistic(simulate(assay, model="A", motility=10, adhesion=0.2, seed=1), "displacement").values
    assert worst_error(events, expected) < LIMIT
    rates = rate_table("A", 10, 0.2, 0)[0]
    blocks = group_means("tracking block", assay.wells[0], rates, 0, lambda t: t.travel[:, 1], groups=60)
    assert worst_error(blocks, expected) < LIMIT


def test_replicates_within_a_draw_are_independent():
    def spread(replicates):
        assay = Assay.realisable(replicates=replicates, times=[1])
        options = {"model": "B", "adhesion": 0.25, "statistics": ["density"], "seed": 1}
        return simulate_summaries(assay, motility=np.full(4096, 30), **options)[:, :12].var(axis=0).sum()

    assert spread(1) / spread(8) == pytest.approx(8, rel=0.06)
