import itertools

import numpy as np
import pytest

from cellmig import Assay, InputError, Runs, plots, simulate, simulate_summaries, statistic, summarise
from cellmig.scratch.assay import Well

FIRST = [[1, 2, 0, 0], [3, 0, 0, 0], [0, 0, 0, 4]]
LATER = [[0, 2, 0, 5], [0, 3, 0, 0], [1, 0, 6, 7]]  # cell 4 has left, and 5 to 7 are new


def runs_of(*frames):
    frames = np.array(frames, np.int32)
    return Runs(Assay((Well("1", frames[0], tuple(range(len(frames)))),)), (frames,))


@pytest.mark.parametrize(
    ("name", "by_hand"),
    [
        ("displacement", [(2 + 0 + 0) / 3]),
        ("density", [2 / 4, 1 / 4, 3 / 4]),
        ("pcf", [(2 + 3) / (16 * 2 * 6 / 12 * 5 / 11), 6 / (16 * 1 * 6 / 12 * 5 / 11)]),
        ("contacts", [(1 - 2 / 3 - 2 / 4) / 4, (0 - 3 / 4) / 4, (2 - 6 / 3) / 4]),
    ],
)
def test_statistics_match_a_lattice_worked_by_hand(name, by_hand):
    assert summarise(runs_of(FIRST, LATER), [name]) == pytest.approx(by_hand)


def test_cells_placed_at_random_have_a_pcf_of_one_and_no_excess_contacts():
    lattices = [np.isin(np.arange(12), chosen).reshape(4, 3) for chosen in itertools.combinations(range(12), 5)]
    runs = runs_of(lattices[0], *lattices)
    assert statistic(runs, "pcf").mean("time").values == pytest.approx(1)
    assert statistic(runs, "contacts").mean("time").values == pytest.approx(0, abs=1e-12)


def test_a_row_holds_each_statistic_in_turn_time_by_time():
    options = {"model": "B", "adhesion": 0, "seed": 1}
    rows = simulate_summaries(
        Assay.ideal(columns=10, rows=4),
        motility=np.zeros(600),
        statistics=["density", "displacement", "pcf"],
        **options,
    )
    pcf = [0] * 8 + [16 / (16 * 8 / 40 * 7 / 39)]
    assert rows == pytest.approx(np.tile(([1] + [0] * 8 + [1]) * 3 + [0] * 3 + pcf * 3, (600, 1)))


def test_rows_keep_the_order_of_their_draws():
    motility = np.tile([0, 40, 0.5], 500)
    options = {"model": "A", "adhesion": 0, "statistics": ["displacement"], "seed": 1}
    moved = simulate_summaries(Assay.realisable(replicates=1, times=[2]), motility=motility, **options)[:, 0]
    assert (moved[0::3] == 0).all()
    assert 0 < moved[2::3].max() < moved[1::3].min()


def test_the_realisable_assay_starts_from_the_published_densities():
    runs = simulate(Assay.realisable(rows=20000, replicates=1), model="A", motility=0, adhesion=0, seed=1)
    published = np.array([19, 18, 19, 19, 19, 17, 16, 14, 12, 6, 5, 2] + [0] * 11) / 23
    assert (runs.frames[0][0] > 0).mean(axis=1) == pytest.approx(published, abs=0.015)


@pytest.mark.parametrize("draws", [2, 1100])
def test_the_seed_alone_decides_the_result(draws):
    def run(seed, workers):
        options = {"model": "B", "adhesion": 0.1, "proliferation": 0.05, "statistics": ["contacts", "displacement"]}
        motility = np.linspace(1, 5, draws)
        return simulate_summaries(Assay.realisable(), motility=motility, seed=seed, workers=workers, **options)

    assert np.array_equal(run(1, 1), run(1, 3))
    assert not np.array_equal(run(1, 1), run(2, 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adhesion": 0.34}, "from -0.3333 to 0.3333"),
        ({"model": "B", "adhesion": -0.34}, "from -0.3333 to 1"),
        ({"adhesion": np.nan}, "adhesion"),
        ({"motility": -1}, "not negative"),
        ({"proliferation": np.inf}, "finite"),
        ({"model": "C"}, "A or B"),
        ({"motility": 1e11}, "hours of one core"),
        ({"workers": 0}, "workers"),
    ],
)
def test_impossible_simulations_are_refused(changes, message):
    arguments = {"model": "A", "motility": 1, "adhesion": 0} | changes
    with pytest.raises(InputError, match=message):
        simulate(Assay.ideal(), **arguments)
    with pytest.raises(InputError, match=message):
        simulate_summaries(Assay.ideal(), statistics=["pcf"], **arguments)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"rows": 2}, "3 rows"),
        ({"rows": 10**12}, "limit"),
        ({"replicates": 0}, "one replicate"),
        ({"replicates": 10**9}, "limit"),
        ({"times": []}, "one time point"),
        ({"times": [4, 2]}, "increase"),
    ],
)
def test_impossible_assays_are_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        Assay.realisable(**sizes)


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="numbers, and the limit"):
        simulate(Assay.ideal(rows=10000, replicates=1000), model="A", motility=0, adhesion=0)


def test_the_plotted_profile_of_still_cells_is_their_start():
    assay = Assay.ideal(columns=30, rows=5, times=[1])
    runs = simulate(assay, model="B", motility=0, adhesion=0, seed=1)
    (line,) = plots.density_profiles({"still": runs}, time=1).axes[0].lines
    np.testing.assert_allclose(line.get_xydata().T, [np.arange(13, 780, 26), [1] * 3 + [0] * 24 + [1] * 3])
