"""Expected figures are those that describe the published files."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from cellmig import InputError, datasets


@pytest.mark.parametrize(
    ("name", "rows", "units", "times"),
    [
        ("pc3_scratch", 23_445, 9, (12, 48)),
        ("fucci_scratch", 374 + 1051, 1, (0, 48)),
        ("jin2016_columns", 18 * 38 * 5, 18, (0, 48)),
        ("wm983b_spheroids", 65 * 76, 65, (2, 21)),
        ("wm983b_cores", 456, 3, (3, 21)),
        ("wm793b_cores", 538, 3, (4, 24)),
        ("wm793b_spheroids", 7049, 4, (4.25, 23.75)),
        ("a673_spheroids", 290 + 259 + 340 - 25, 139 + 93 + 120, (0, 2)),
        ("gemcitabine_organoids", 798, 42, (0, 3)),
        ("pc9_wounds", 40 * (30 + 32 + 24 + 33), 160, (0, 64)),
        ("pyscratch_wounds", 7 * 259 + 7 * 258, 14, (0, 64.5)),
        ("scc12_wounds", 45, 6, (0, 24)),
        ("demidenko_spheroids", 590, 12, (1, 79)),
        ("v79_spheroids", 45, 1, (3.46, 59.38)),
    ],
)
def test_each_set_is_whole_and_credited(public_data, name, rows, units, times):
    table = getattr(datasets, name)()
    assert (len(table), table.iloc[:, 0].nunique()) == (rows, units)
    assert (table["time"].min(), table["time"].max()) == times
    assert table.attrs["citation"]
    assert table.attrs["licence"]
    assert "unknown_units" not in table.attrs


def test_sizes_and_counts_match_the_published_figures(public_data):
    day_2 = datasets.wm983b_spheroids().query("time == 2").groupby("group")["radius"].median()
    np.testing.assert_allclose(day_2[["2500", "5000", "10000"]], [132.1, 172.2, 224.1], atol=0.05)
    start = datasets.jin2016_columns().query("time == 0 and group == '14000'").groupby("replicate")["count"].sum()
    assert start.tolist() == [779, 877, 945]
    np.testing.assert_allclose(datasets.demidenko_spheroids()["radius"].agg(["min", "max"]), [69, 880], atol=0.5)


def test_doses_blocks_and_widths_match_the_published_figures(public_data):
    a673 = datasets.a673_spheroids()
    assert a673.groupby("block")["spheroid"].nunique().to_dict() == {"exp2901": 139, "exp2602": 93, "exp1803": 120}
    assert sorted(a673["dose"].unique()) == [0, 0.1, 1, 2, 5, 10, 20, 50]
    at_8_h = datasets.pc9_wounds().query("time == 8 and block == 'BR1'").set_index("group")["width"]
    np.testing.assert_allclose(at_8_h[["PC9 UT", "PC9 E"]], [139.6, 349.3], atol=0.05)
    start = datasets.pyscratch_wounds().query("time == 0").set_index("replicate")
    np.testing.assert_allclose(start["width"].agg(["min", "max"]), [154, 837], atol=0.5)
    assert start.loc[["A4", "B6", "C4"], ["group", "dose"]].to_numpy().tolist() == [
        ["PC3 Control", 0],
        ["PC3 Methacycline", 10],
        ["PC3 TGF-B", 5],
    ]
    np.testing.assert_allclose(
        datasets.scc12_wounds().query("time == 0")["width"].agg(["min", "max"]), [210, 422], atol=0.5
    )


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A made-up file in place of the V79 set, served on loopback."""
    source = datasets.SOURCES["v79_spheroids"]
    file = tmp_path / "host" / source.repository / source.commit / "Raw Data" / "v.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"t,V\n1,0.00418879\n")
    checksums = tmp_path / "checksums.csv"
    checksums.write_text(f"v79_spheroids,Raw Data/v.csv,{hashlib.sha256(file.read_bytes()).hexdigest()}")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(datasets, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(datasets, "CHECKSUMS", checksums)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("CELLMIG_DATA", raising=False)
        yield file
        server.shutdown()


def test_a_download_is_kept_for_next_time(published):
    assert datasets.v79_spheroids()["radius"].item() == pytest.approx(100)
    published.unlink()
    assert len(datasets.v79_spheroids()) == 1


def test_a_changed_or_absent_file_is_refused(published, tmp_path, monkeypatch):
    published.write_text("t,V\n1,5\n")
    with pytest.raises(InputError, match="SHA256"):
        datasets.v79_spheroids()
    published.unlink()
    with pytest.raises(InputError, match=r"404.*CELLMIG_DATA"):
        datasets.v79_spheroids()
    monkeypatch.setenv("CELLMIG_DATA", str(tmp_path))
    with pytest.raises(InputError, match="is missing"):
        datasets.v79_spheroids()
