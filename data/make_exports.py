"""Write exports/: simulated cells, spheroids and wounds, laid out as imaging programs and people save them."""

from pathlib import Path

import numpy as np
import pandas as pd

import cellmig

FOLDER = Path(__file__).with_name("exports")
PIXEL = 1.3  # µm


def write_positions() -> None:
    assay = cellmig.Assay.realisable(rows=23, replicates=2, times=[6, 12])
    cells = cellmig.simulate(assay, model="B", motility=20, adhesion=0.2, seed=1).positions()
    cells["replicate"] = np.array(["A1", "A2"])[pd.factorize(cells["replicate"])[0]]
    cells["X"], cells["Y"] = (cells["x"] / PIXEL).round(1), (cells["y"] / PIXEL).round(1)
    for (well, time), frame in cells.groupby(["replicate", "time"]):
        results = frame[["X", "Y"]].set_axis(range(1, len(frame) + 1))
        results.to_csv(FOLDER / f"simulated_{well}_{time:g}h.csv", index_label=" ")

    well = cells[cells["replicate"] == "A1"]
    rows = [f"{cell.x:g},{cell.y:g},{cell.time * 60:g},{cell.time / 6:g}" for cell in well.itertuples()]
    headings = ["POSITION_X,POSITION_Y,POSITION_T,FRAME", "X,Y,T,Frame", "X,Y,T,Frame", "(micron),(micron),(min),"]
    (FOLDER / "simulated_spots.csv").write_text("\n".join([*headings, *rows, ""]))
    with pd.ExcelWriter(FOLDER / "simulated_sheets.xlsx") as workbook:
        for sheet, time in {"Before": 0, "After": 12}.items():
            well.loc[well["time"] == time, ["X", "Y"]].to_excel(workbook, sheet_name=sheet, index=False)

    counts = pd.crosstab([cells["time"], cells["x"] // 26 * 26 + 13], cells["replicate"], dropna=False)
    counts = counts.rename_axis(["Time (h)", "Position (µm)"]).set_axis(["Cells 1", "Cells 2"], axis=1)
    counts.to_csv(FOLDER / "simulated_columns.csv", float_format="%g")


def write_sizes() -> None:
    sizes = pd.read_csv(Path(__file__).with_name("spheroids.csv")).query("time % 2 == 0")
    radii = sizes.pivot(index="time", columns="spheroid", values="radius").iloc[:, :3]
    areas = (np.pi * radii**2).round().astype(int).set_axis(["B2", "B3", "B4"], axis=1)
    areas.insert(0, "Elapsed", (areas.index * 24).astype(int))
    areas.index = pd.Index(pd.Timestamp("2025-01-06 09:00") + pd.to_timedelta(areas.index, "D"), name="Date Time")
    title = "Label: Simulated\nMetric: Largest Brightfield Object Area (µm²)\n\n"
    (FOLDER / "simulated_incucyte.txt").write_text(title + areas.to_csv(sep="\t"), "utf-8")

    unnamed = pd.DataFrame({"Medium": sizes["group"], "Day": sizes["time"].astype(int), "D": sizes["radius"] / 500})
    unnamed = unnamed.sort_values("Day", kind="stable").round(4)
    unnamed.to_csv(FOLDER / "simulated_diameters.csv", sep=";", decimal=",", index=False)


def write_wounds() -> None:
    wounds = pd.read_csv(Path(__file__).with_name("wound_doses.csv")).query("block == 'Monday'")
    wounds["Well"] = wounds["replicate"].str.partition("-")[2]
    widths = wounds.pivot(index="time", columns="Well", values="width")
    widths.insert(0, "Elapsed", widths.index)
    widths.index = pd.Index(pd.Timestamp("2025-01-06 09:00") + pd.to_timedelta(widths.index, "h"), name="Date Time")
    title = "Label: Simulated\nMetric: Wound Width (µm)\n\n"
    (FOLDER / "simulated_wound_width.txt").write_text(title + widths.to_csv(sep="\t"), "utf-8")

    wells = wounds.drop_duplicates("Well")
    names = [
        f"drug {dose:g} µM" if dose >= 1 else f"drug {dose * 1000:g} nM" if dose else "DMSO" for dose in wells["dose"]
    ]
    wells[["Well"]].assign(Treatment=names).to_csv(FOLDER / "simulated_plate_map.csv", index=False)

    first = wounds[wounds["Well"].isin(wells["Well"][:2])]
    labels = first["Well"] + "_" + first["time"].astype("str") + "h.tif"
    results = pd.DataFrame({"Label": labels, "Area pixels^2": (first["width"] / PIXEL * 1000).round().astype(int)})
    results.set_axis(range(1, len(results) + 1)).to_csv(FOLDER / "simulated_wound_areas.csv", index_label=" ")


FOLDER.mkdir(exist_ok=True)
write_positions()
write_sizes()
write_wounds()
