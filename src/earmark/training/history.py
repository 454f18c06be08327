"""A run's figures, as a table and as a plot."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from earmark.files import replacing

type Row = Mapping[str, float]


def write_history(folder: Path, rows: Sequence[Row]) -> None:
    table = csv.DictWriter(text := io.StringIO(), list(rows[-1]))
    table.writeheader()
    table.writerows({name: round(value, 3) for name, value in row.items()} for row in rows)
    with replacing(folder / "history.csv") as file:
        file.write(text.getvalue().encode())

    figure = Figure((9, 3.4), layout="constrained")
    titles = {"loss": "Training loss", "si_sdri": "Validation SI-SDRi (dB)"}
    for axes, (name, title) in zip(figure.subplots(1, 2, sharex=True), titles.items(), strict=True):
        axes.plot(*zip(*((row["step"], row[name]) for row in rows if name in row), strict=True), marker=".")
        axes.set(title=title, xlabel="step")
    with replacing(folder / "history.png") as file:
        figure.savefig(file, format="png")
