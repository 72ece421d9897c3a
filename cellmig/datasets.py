"""Public scratch, wound and spheroid data, as tidy tables. `attrs` holds each one's `citation`, `licence` and `notes`.

Files are downloaded once, checked against their SHA-256 and cached. If the environment variable CELLMIG_DATA names a
folder, they are read from its subfolders instead.
"""

import csv
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd
import pooch

from .errors import InputError
from .files.positions import read_positions
from .files.sizes import read_sizes
from .files.wounds import read_wounds
from .tidy import TRACKED

HOST = "https://raw.githubusercontent.com"
CHECKSUMS = Path(__file__).parent / "files" / "checksums.csv"


class Source(NamedTuple):
    """Where a data set is published, and its terms."""

    repository: str
    commit: str
    citation: str
    licence: str = "None stated"


SOURCES = {
    "pc3_scratch": Source(
        "ap-browning/scratchIBM",
        "d1a2e361c8f060ef71a486c577183f919e3c53b7",
        "Browning, Jin, Plank and Simpson (2020). Identifying density-dependent interactions in collective cell "
        "behaviour. J R Soc Interface 17, 20200143. doi:10.1098/rsif.2020.0143",
    ),
    "fucci_scratch": Source(
        "michaelcarr-stats/FUCCI",
        "4190dffdc7c0e1f142b195e75bf74d3d4a2e8e7f",
        "Carr, Simpson and Drovandi (2021). Estimating parameters of a stochastic cell invasion model with fluorescent "
        "cell cycle labelling using Approximate Bayesian Computation. bioRxiv. doi:10.1101/2021.04.20.440712",
    ),
    "jin2016_columns": Source(
        "DanielVandH/EquationLearning.jl",
        "0a9cf0d6d82096eba6232dfcce5b762352f8c2b7",
        "Jin et al. (2016), as republished by Daniel VandenHeuvel with the code for doi:10.1371/journal.pcbi.1010599",
        "MIT (the republisher's; the original authors state none)",
    ),
    "wm983b_spheroids": Source(
        "ap-browning/Spheroids",
        "9d23a94ef4f31d34dc3d110a033680867bad3b99",
        "Browning, Sharp, Murphy, Gunasingh, Lawson, Burrage, Haass and Simpson (2021). Quantitative analysis of "
        "tumour spheroid structure. eLife 10, e73020. doi:10.7554/eLife.73020",
        "CC BY 4.0",
    ),
    "demidenko_spheroids": Source(
        "eugenedemidenko/mixedmodels",
        "2d7b408b2158bbcfe69c9d6dbc941ae3132d728e",
        "Demidenko. Mixed Models: Theory and Applications with R, chapter 6",
    ),
    "v79_spheroids": Source(
        "harshgupta170704/Analysis-of-growth-of-multicellular-tumour-spheroids-by-mathematical-models",
        "2fb56fa7a8d0a25fed72f72e8ea45ba520518459",
        "Marušić et al. (1994), in a third party's copy that has not been checked against the paper",
    ),
    "a673_drug_spheroids": Source(
        "cparent3/spheroid_morpho_ML",
        "c785f67f5df990577cc1134967c6521385c9dd07",
        "Parent, Tocci and Honari, in the repository cparent3/spheroid_morpho_ML",
        "MIT",
    ),
    "organoid_gemcitabine": Source(
        "jono-m/OrganoID",
        "6db5815bc62ad23140bb84290fe7726784a98f03",
        "The authors of OrganoID, for Figure 3 of its publication, in the repository jono-m/OrganoID",
    ),
    "pc9_axl_wound_width": Source(
        "meyer-lab/AXLomics",
        "f96eb5c7bfaa8c279008474463202338a30b61ca",
        "Creixell and colleagues in the Meyer laboratory, in the repository meyer-lab/AXLomics",
    ),
    "pyscratch_pc3_doses": Source(
        "fefossa/scratchassays",
        "69b64e1fc4d518c4cd9b0278299d2556074a1221",
        "Garcia-Fossa, Gaal and de Jesus (2020). PyScratch: An ease of use tool for analysis of scratch assays. "
        "Comput Methods Programs Biomed 193, 105476. doi:10.1016/j.cmpb.2020.105476",
        "MIT",
    ),
    "scc12_tgfb_scratch": Source(
        "MBender1992/TGF_BETA",
        "cb0428bc727a1f27fd73d2a3975ee5a77709ba96",
        "Marc Bender, in the repository MBender1992/TGF_BETA",
    ),
}


def pc3_scratch() -> pd.DataFrame:
    """Every PC-3 cell in nine wells, at 12, 30 and 48 h after seeding. `group` is the number of cells seeded.

    The field is 1440 µm along the wound (x) by 1900 µm across it (y).
    """
    cells = read_positions(files("pc3_scratch"), name_pattern="PC3_{well}_{time}h")
    cells["group"] = cells["replicate"].str.partition("_")[0]
    return _credited(cells, "pc3_scratch", "Times count from seeding; the experiment starts at 12 h.")


def fucci_scratch() -> pd.DataFrame:
    """Every WM983C cell in one well at 0 and 48 h. The field is 1309.09 µm across the wound (x) by 1745.35 µm."""
    cells = read_positions(
        files("fucci_scratch"),
        sheets=["InitPos", "FinalPos"],
        file_times=[0, 48],
        file_wells=["1", "1"],
        pixel_size=1309.09 / 720,
    )
    return _credited(cells, "fucci_scratch", "Positions include the cells whose cell cycle colour could not be read.")


def fucci_tracks() -> pd.DataFrame:
    """Twenty cells of `fucci_scratch`, each followed from the first frame for 13 to 44 h: give it as `tracks`."""
    table = pd.read_excel(files("fucci_scratch")[0], "CellTracking", engine="calamine")
    positions = table[["x", "y"]].rename(columns=TRACKED) * 1309.09 / 720
    tracks = positions.assign(replicate="1", time=(table["frame"] - 1) * 48 / 109, track=table["ntrack"])
    return _credited(tracks, "fucci_scratch", "The 110 frames are assumed to be evenly spread over 48 h.")


def jin2016_columns() -> pd.DataFrame:
    """Counts in 38 columns of 50 µm by 1430 µm, in 18 wells, every 12 h to 48 h. `group` is the number seeded."""
    paths = files("jin2016_columns")
    seeded = [f"{path.stem[-2:]}000" for path in paths]
    counts = read_positions(paths, length_unit="um", time_unit="h", file_wells=seeded, file_groups=seeded)
    counts["height"] = 1430.0
    return _credited(counts, "jin2016_columns", "The field's height, 1430 µm, follows from the published densities.")


def wm983b_spheroids(*, from_day: float = 2) -> pd.DataFrame:
    """65 WM983b melanoma spheroids, every 6 h to day 21. `group` is the number of cells seeded.

    Before day 2 the cells are still gathering into a spheroid.
    """
    sizes = read_sizes(
        files("wm983b_spheroids", "IncucyteData.csv"),
        select={"CellLine": "983b", "InitialCondition": [2500, 5000, 10000]},
        columns={"group": "InitialCondition"},
        number_by_order=True,
        size_unit="um",
    )
    notes = "The file names no spheroids, so they were numbered by row order.", "Radii are assumed to be in µm."
    return _credited(sizes[sizes["time"] >= from_day].reset_index(drop=True), "wm983b_spheroids", *notes)


def wm793b_spheroids() -> pd.DataFrame:
    """WM793b melanoma spheroids, every 6 h from day 4, as `group, time, radius`. `group` is the number seeded.

    The same spheroids recur from time to time, but the file does not say which is which.
    """
    table = pd.read_csv(files("wm983b_spheroids", "IncucyteData.csv")[0]).query("CellLine == '793b'").dropna()
    return _credited(_seeded(table), "wm983b_spheroids", "Radii are assumed to be in µm.")


def wm983b_cores() -> pd.DataFrame:
    """456 WM983b spheroids, each imaged once: `group, time, radius, inhibited_radius, necrotic_radius`.

    It is also a tidy table of sizes, with `spheroid`, and the necrotic radius as `core`.
    """
    cores = _cores("983b")
    return cores.assign(necrotic_radius=cores["core"])


def wm793b_cores() -> pd.DataFrame:
    """538 WM793b spheroids, each imaged once: `group, time, radius, inhibited_radius, core, spheroid`."""
    return _cores("793b")


def a673_spheroids() -> pd.DataFrame:
    """352 A673 spheroids on days 0 to 2, under eight doses (µM) of an unnamed drug. `block` is the experiment."""
    paths = files("a673_drug_spheroids")
    sizes = read_sizes(paths, pixel_size=3.26, file_blocks=[path.stem.removeprefix("A673_") for path in paths])
    return _credited(sizes, "a673_drug_spheroids", "A spheroid in two pieces has the sum of their volumes.")


def gemcitabine_organoids(*, pixel_size: float = 1) -> pd.DataFrame:
    """42 images of organoids under seven doses (nM) of gemcitabine, every 4 h to 72 h.

    Each `radius` is that of a disc with the area of all the organoids in an image. No `pixel_size` (µm) is published,
    so only ratios of sizes, and rates of growth, have meaning.
    """
    sizes = read_sizes(files("organoid_gemcitabine"), pixel_size=pixel_size * 1000**0.5)  # areas are in thousands
    note = f"Each curve is the total area of many organoids, with pixels assumed to be of {pixel_size:g} µm."
    return _credited(sizes, "organoid_gemcitabine", note)


def pc9_wounds(*, measure: str = "width") -> pd.DataFrame:
    """Ten PC9 lines under four treatments, in four repeats (`block`), every 2 h. `measure` is width or closure.

    `group` is the line and the treatment: UT (untreated), E (erlotinib), AF (AF154) or A/E (both). Closure is the
    relative wound density. The authors analyse only blocks BR2 to BR4.
    """
    if measure not in ("width", "closure"):
        raise InputError(f"measure must be width or closure, not {measure!r}.")
    blocks, suffix = ["BR1", "BR2", "BR3", "BR4"], "WW" if measure == "width" else "RWD"
    paths = files("pc9_axl_wound_width", *(f"{block}_{suffix}.csv" for block in blocks))
    wounds = read_wounds(paths, file_blocks=blocks, time_unit="h", length_unit="um" if measure == "width" else None)
    return _credited(wounds, "pc9_axl_wound_width", "The files state no units. Those of an IncuCyte are assumed.")


def pyscratch_wounds() -> pd.DataFrame:
    """Widths in 14 wells of PC3 and PNT1A cells, under methacycline (µM) or TGF-β (ng/mL), every 15 min for 64 h.

    The two PC3 controls, A4 and A5, are published with identical data.
    """
    wounds = read_wounds(
        [path for path in files("pyscratch_pc3_doses") if path.stem.endswith("_data")],
        name_pattern="{well}_data",
        plate_map=files("pyscratch_pc3_doses", "layout_20210423.csv")[0],
        pixel_size=1.611928,
        image_height="904px",
    )
    return _credited(wounds, "pyscratch_pc3_doses", "Widths are areas divided by the image's height.")


def scc12_wounds() -> pd.DataFrame:
    """Widths in three SCC12 wounds with TGF-β and three without, every 2 h to 12 h; the controls also at 24 h."""
    wounds = read_wounds(
        files("scc12_tgfb_scratch"),
        name_pattern="SCC12_{group}_t{time}_{well}_*",
        time_unit="h",
        pixel_size=421.94 / 1772,
    )
    return _credited(wounds, "scc12_tgfb_scratch", "The source does not say whether a replicate is a well or a field.")


def demidenko_spheroids() -> pd.DataFrame:
    """Twelve spheroids, followed for up to 79 days."""
    sizes = read_sizes(files("demidenko_spheroids"), size_unit="1e-3 mm3")
    return _credited(sizes, "demidenko_spheroids", "The file states no unit. Volumes are assumed to be in 10⁻³ mm³.")


def v79_spheroids() -> pd.DataFrame:
    """One curve of V79 hamster fibroblast spheroids: 45 readings in 60 days."""
    sizes = read_sizes(files("v79_spheroids"), size_unit="mm3", time_unit="days", file_wells=["V79"])
    return _credited(sizes, "v79_spheroids", "The file states no unit. Volumes are assumed to be in mm³.")


def files(dataset: str, *names: str) -> list[Path]:
    """The published files of one of `SOURCES`, or those of them with these `names`, downloaded if need be."""
    if dataset not in SOURCES:
        raise InputError(f"There is no data set {dataset!r}. Choose from {', '.join(SOURCES)}.")
    return [
        _fetch(dataset, path, checksum)
        for folder, path, checksum in csv.reader(CHECKSUMS.read_text("utf-8").splitlines())
        if folder == dataset and (not names or Path(path).name in names)
    ]


def _seeded(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "group": table["InitialCondition"].astype("str"),
        "time": table["Day"].astype(float),
        "radius": table["R"],
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _cores(line: str) -> pd.DataFrame:
    table = pd.read_csv(files("wm983b_spheroids", "AllConfocalData.csv")[0])
    table = table[table["CellLine"] == line].reset_index(drop=True)
    cores = _seeded(table).assign(
        inhibited_radius=table["R"] * table["ϕ"], core=table["R"] * table["η"], spheroid=(table.index + 1).astype("str")
    )
    return _credited(cores, "wm983b_spheroids", "Radii are assumed to be in µm.")


def _fetch(dataset: str, path: str, checksum: str) -> Path:
    name, source = Path(path).name, SOURCES[dataset]
    if folder := os.environ.get("CELLMIG_DATA"):
        file = Path(folder, dataset, name)
        if not file.is_file() or pooch.file_hash(file) != checksum:
            raise InputError(f"{file} is missing or is not the published file. Unset CELLMIG_DATA to download it.")
        return file
    url = f"{HOST}/{source.repository}/{source.commit}/{quote(path)}"
    # pooch announces each download on standard error, where a notebook shows it as a fault.
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, checksum, fname=name, path=pooch.os_cache("cellmig") / dataset))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {url} ({error}). Try again, or put it in FOLDER/{dataset} and set CELLMIG_DATA=FOLDER."
        ) from error


def _credited(table: pd.DataFrame, dataset: str, *notes: str) -> pd.DataFrame:
    source = SOURCES[dataset]
    table.attrs |= {
        "citation": source.citation,
        "licence": source.licence,
        "notes": [*notes, f"Data: {source.citation}."],
    }
    return table
