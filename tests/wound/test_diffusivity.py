import numpy as np
import pandas as pd
import pytest
from scipy import special

import cellmig

TIMES = np.arange(0.0, 25, 2)


def diffusivity(widths, **options):
    table = pd.DataFrame({"replicate": "A1", "time": TIMES, "width": widths})
    return cellmig.fit_wounds(table, seed=1, workers=1, **options).parameters()["diffusivity"]


@pytest.mark.parametrize("edge", [0.1, 0.3])
def test_without_division_a_known_edge_gives_the_error_function_s_answer(edge):
    found = diffusivity(
        1500 - 4 * np.sqrt(400 * TIMES) * special.erfcinv(2 * edge), proliferation=False, edge_density=edge
    )
    assert found["median"] == pytest.approx(400, rel=0.05)
    assert 130 < found["q05"] < 400 < found["q95"] < 1200


@pytest.mark.parametrize("edge", [0.1, 0.3, 0.5])
def test_the_lattice_s_own_diffusivity_is_covered_wherever_the_edge_is_drawn(edge):
    assay = cellmig.Assay.from_profile(np.repeat([0.9, 0, 0.9], 30), rows=300, times=TIMES[1:], spacing=20)
    runs = cellmig.simulate(assay, model="B", adhesion=0, motility=5, proliferation=np.log(2) / 18, seed=1, workers=1)
    densities = np.sort((runs.frames[0] > 0).mean(axis=2))
    widths = [20 * np.interp(edge * each[-10:].mean(), each, np.arange(90) + 0.5) for each in densities]
    unknown, known = (diffusivity(widths, doubling_time=18, edge_density=each) for each in (None, edge))
    assert 5 < unknown["q05"] <= known["q05"] < 500 < known["q95"] <= unknown["q95"]
    assert 500 / 1.6 < known["median"] < 500 * 1.6
