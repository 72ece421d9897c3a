import numpy as np
import pandas as pd
import pytest

from cellmig import Assay, InputError, map_cells, simulate, statistic, summarise
from cellmig.scratch.field import suggest_spacing


@pytest.fixture(scope="module")
def runs():
    return simulate(Assay.realisable(), model="B", motility=30, adhesion=0.25, seed=1)


def table(points, times=(0, 1), well="w"):
    return pd.DataFrame(
        [(well, time, x, y) for time in times for x, y in points], columns=["replicate", "time", "x", "y"]
    )


def occupied(mapped):
    return np.array(mapped.runs.frames) > 0


@pytest.mark.parametrize(
    "change",
    [
        lambda cells: cells,
        lambda cells: cells.rename(columns={"x": "y", "y": "x"}),
        lambda cells: cells.assign(x=598 - cells["x"]),
        lambda cells: cells.assign(x=cells["x"] + 1e6, y=cells["y"] - 5e4),
        lambda cells: cells.sample(frac=1, random_state=1).sort_values("replicate"),
    ],
    ids=["as simulated", "turned", "mirrored", "far from zero", "shuffled"],
)
def test_simulated_positions_map_back_to_their_lattices(runs, change):
    mapped = map_cells(change(runs.positions()), spacing=26, seed=1)
    assert np.array_equal(occupied(mapped), np.array(runs.frames) > 0)
    assert mapped.one_sided
    assert mapped.collided == 0


def test_colliding_cells_take_the_nearest_free_sites_with_random_ties():
    cells = table([(55, 55)] * 3 + [(5, 5), (5, 105)], times=np.arange(400) / 4)
    mapped = map_cells(cells, spacing=10, field=(110, 110), across="x", seed=1)
    share = occupied(mapped)[0].mean(axis=0)
    assert mapped.collided == pytest.approx(2 / 5)
    assert share[5, 5] == 1
    assert share[[4, 6, 5, 5], [5, 5, 4, 6]] == pytest.approx(0.5, abs=0.1)
    assert share[[4, 6, 5, 5], [5, 5, 4, 6]].sum() == pytest.approx(2)


def test_cells_on_the_border_stay_on_the_lattice():
    mapped = map_cells(table([(0, 0), (100.3, 50.3)]), spacing=10, field=(100, 50), across="x")
    assert np.argwhere(occupied(mapped)[0, 0]).tolist() == [[0, 0], [9, 4]]


def test_wells_may_differ_in_field_and_times():
    small = simulate(
        Assay.ideal(columns=20, rows=10, replicates=1, times=[1]), model="A", motility=3, adhesion=0, seed=1
    )
    large = simulate(
        Assay.ideal(columns=30, rows=40, replicates=1, times=[2, 5]), model="A", motility=3, adhesion=0, seed=1
    )
    cells = pd.concat([small.positions(), large.positions().assign(replicate="2")])
    mapped = map_cells(cells, spacing=26)
    assert [frames.shape for frames in mapped.runs.frames] == [(2, 20, 10), (3, 30, 40)]
    assert not mapped.one_sided


def test_counts_per_column_keep_their_totals():
    counts = pd.DataFrame({"replicate": "w", "time": [0] * 4 + [9] * 4, "x": [25, 75, 125, 175] * 2})
    counts["count"] = [18, 3, 0, 16, 20, 9, 5, 19]
    mapped = map_cells(counts, spacing=25, field=(200, 250), seed=1)
    assert occupied(mapped)[0].reshape(8, -1).sum(axis=1).tolist() == counts["count"].tolist()
    with pytest.raises(InputError, match="--field"):
        map_cells(counts, spacing=25)


def test_the_suggested_spacing_is_that_of_the_most_crowded_place():
    rng = np.random.default_rng(1)
    crowd = np.mgrid[0:30, 0:30].reshape(2, -1).T * 18 + rng.normal(0, 2, (900, 2))
    sparse = rng.uniform((600, 0), (3000, 540), (500, 2))
    assert suggest_spacing(table(np.vstack([crowd, sparse]))) == pytest.approx(18, rel=0.07)
    assert suggest_spacing(table(crowd[:5])) is None


def test_a_field_with_no_wound_gets_a_question():
    with pytest.raises(InputError, match="--across"):
        map_cells(table(np.random.default_rng(1).uniform(0, 1000, (500, 2))), spacing=20)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda cells: cells[cells["time"] == 0], {}, "one time point"),
        (lambda cells: cells[:0], {}, "no cells"),
        (lambda cells: cells.drop(columns="y"), {}, "no column y"),
        (lambda cells: cells.assign(x=cells["x"].mask(cells.index == 7)), {}, "Row 8 of the table has no x"),
        (lambda cells: cells.assign(time=cells["time"] * 3600), {}, "minutes or seconds"),
        (lambda cells: cells.assign(time=cells["time"] * 60), {}, "minutes or seconds"),
        (lambda cells: cells.assign(time=cells["time"] / 3600), {}, "unit of time"),
        (lambda cells: cells, {"spacing": 0.026}, "unit"),
        (lambda cells: cells, {"spacing": 26000}, "unit"),
        (lambda cells: cells, {"spacing": 60}, "more cells"),
        (lambda cells: cells.assign(x=cells["x"] / 1000, y=cells["y"] / 1000), {}, "units"),
        (lambda cells: cells.assign(x=cells["x"] * 1000, y=cells["y"] * 1000), {}, "units"),
        (lambda cells: cells, {"field": (300, 598)}, "outside"),
        (lambda cells: cells, {"field": (598, 1e12)}, "limit"),
        (lambda cells: cells, {"field": (598, 1500), "across": "x"}, "along the wound"),
    ],
)
def test_unusable_tables_are_refused(runs, change, options, message):
    with pytest.raises(InputError, match=message):
        map_cells(change(runs.positions()), **{"spacing": 26} | options)


def test_wells_come_in_counting_order(runs):
    names = {"1": "B10", "2": "12000-1", "3": "B2", "4": "8000-1", "5": "A1"}
    mapped = map_cells(runs.positions().assign(replicate=lambda cells: cells["replicate"].map(names)), spacing=26)
    assert [well.name for well in mapped.runs.assay.wells] == ["8000-1", "12000-1", "A1", "B2", "B10"]


@pytest.fixture(scope="module")
def two_fronts():
    assay = Assay.from_profile([0.6] * 12 + [0] * 16 + [0.6] * 12, rows=30, replicates=2, times=[12, 24])
    return simulate(assay, model="B", motility=1, adhesion=0.2, proliferation=0.04, seed=1)


@pytest.mark.parametrize("field", [None, (1040, 780)])
@pytest.mark.parametrize(
    "points",
    [
        [(0, 9000, 300)],
        [(24, -4000, 300)],
        [(12, 500, 1e7)],
        [(12, 1250, 300)],
        [(0, 100, -150), (24, 5000, 5000), (12, 9000, 20), (12, -700, 20)],
        [(time, 3000 + step, 400) for time in (0, 12, 24) for step in (0, 30, 60)],
    ],
)
def test_stray_points_are_named_and_do_not_set_the_field(two_fronts, points, field):
    extra = pd.DataFrame(points, columns=["time", "x", "y"]).assign(replicate="2")
    mapped = map_cells(pd.concat([two_fronts.positions(), extra]), spacing=26, field=field)
    assert np.array_equal(occupied(mapped), np.array(two_fronts.frames) > 0)
    assert mapped.notes[0].startswith(f"Left out of well 2: {len(points)} stray point")
    assert f"x = {points[0][1]:,}".replace("-", "−") in mapped.notes[0]


@pytest.mark.parametrize("motility", [0.1, 1, 10])
def test_cells_ahead_of_a_front_are_not_strays(motility):
    runs = simulate(Assay.realisable(columns=40, replicates=40), model="B", motility=motility, adhesion=0.3, seed=1)
    mapped = map_cells(runs.positions(), spacing=26, across="x")
    assert list(map(np.count_nonzero, mapped.runs.frames)) == list(map(np.count_nonzero, runs.frames))


def test_untracked_cells_have_no_displacement(runs):
    tracked = map_cells(runs.positions(), spacing=26).runs
    assert np.array_equal(statistic(tracked, "displacement"), statistic(runs, "displacement"))
    untracked = map_cells(runs.positions().drop(columns="track"), spacing=26).runs
    for measure in (statistic, summarise):
        with pytest.raises(InputError, match="track column"):
            measure(untracked, "displacement")


def test_tracks_are_found_in_the_first_frame_and_turn_with_their_well(runs):
    cells = runs.positions().assign(x=lambda cells: 598 - cells["x"])
    column, row = np.argwhere(runs.frames[1][0])[100]
    x, y = 598 - 26 * (column + 0.5), 26 * (row + 0.5)
    points = [("a", 0, x, y), ("a", 1.5, x - 52, y + 13), ("late", 1.5, x, y), ("late", 3, x, y)]
    tracks = pd.DataFrame(points, columns=["track", "time", "x", "y"]).assign(replicate=2)
    mapped = map_cells(cells, spacing=26, edges="auto", tracks=tracks)
    assert mapped.turned == (True,) * 5
    assert mapped.edges == ("wall", "reservoir")
    assert mapped.tracks[0] is None
    assert mapped.runs.assay.wells[1].followed.tolist() == mapped.tracks[1].sites.tolist() == [[column, row]]
    assert mapped.tracks[1].hours.tolist() == [1.5, 3]
    np.testing.assert_allclose(mapped.tracks[1].moves[:, 0], [[2, 0.5], [np.nan, np.nan]])
    assert "Used 1 of 2 tracks" in mapped.notes[-1]
    with pytest.raises(InputError, match="No track begins"):
        map_cells(cells, spacing=26, tracks=tracks.assign(y=tracks["y"] + 5000))


def test_days_read_as_hours_show_in_the_growth(two_fronts):
    with pytest.raises(InputError, match="Are its times in days"):
        map_cells(two_fronts.positions().assign(time=lambda cells: cells["time"] / 24), spacing=26)
