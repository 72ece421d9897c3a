"""IncuCyte's other layout, a map of the plate for each time, as a long table."""

from pathlib import Path

from .numbers import decimal_marks
from .table import Table


def plate_table(path: Path, text: str) -> Table:
    """Each well's value at each time. A line above a map names its image, or marks it as standard errors."""
    title, rows, lines = [], [], []
    elapsed, label, numbers = None, "", list[str]()
    for line, row in enumerate(text.splitlines(), 1):
        first, *rest = cells = [cell.strip() for cell in row.split("\t")]
        if first == "Time Stamp:":
            elapsed, label = "".join(cells[3:5]), ""
        elif elapsed is None:
            title.append(" ".join(cells))
        elif not any(rest):
            label = first or label
        elif not first:
            numbers = rest
        elif not label.startswith("Std"):
            image = f", {label}" if label.startswith("Image") else ""
            wells = [
                [first + number + image, elapsed, size] for number, size in zip(numbers, rest, strict=False) if size
            ]
            rows += wells
            lines += [line] * len(wells)
    table = Table.of(path, ["Well", "Elapsed", "Value"], rows, "line", lines)
    table.title, table.marks = title, decimal_marks("\n".join(size for *_, size in rows))
    return table
