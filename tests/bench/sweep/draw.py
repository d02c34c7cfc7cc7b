"""Draws the CSV of `run sweep` as an SVG, and prints below which size NumPy wins."""

import argparse
import csv
from pathlib import Path

Row = dict[str, str]

TITLES = {
    "scan": "scan of int32",
    "sort": "sort of float32",
    "gather": "gather of int32",
    "fft": "FFT of complex64, rows of up to 1,024",
}
# Each column's label, colour and dashes. The colours are Okabe and Ito's, for colour-blind readers.
LINES = {
    "griddle_shared_us": ("Griddle, shared buffers", "#0072b2", "-"),
    "griddle_ordinary_us": ("Griddle, ordinary memory", "#56b4e9", "-"),
    "numpy_us": ("NumPy", "#000000", "--"),
    "cupy_us": ("CuPy", "#009e73", "-."),
    "torch_us": ("PyTorch", "#d55e00", ":"),
}
TIME_TICKS_US = {1: "1 µs", 100: "100 µs", 10_000: "10 ms", 1_000_000: "1 s"}


def power_of_two(count: int) -> str:
    return f"2^{count.bit_length() - 1}"


def verdict(rows: list[Row], column: str) -> str:
    """Names the size from which Griddle stays ahead, so that one lucky size does not count."""
    losses = [i for i, row in enumerate(rows) if float(row["numpy_us"]) < float(row[column])]
    if not losses:
        return "NumPy wins at no size"
    if losses[-1] == len(rows) - 1:
        return f"NumPy still wins at {power_of_two(int(rows[-1]['items']))} items"
    return f"NumPy wins below {power_of_two(int(rows[losses[-1] + 1]['items']))} items"


def draw(rows_of: dict[str, list[Row]], device: str, path: Path) -> None:
    # Only drawing needs Matplotlib.
    import matplotlib
    from matplotlib.figure import Figure

    # Text stays text and ids are fixed, so the file is small and changes only with the figures.
    matplotlib.rcParams["svg.fonttype"] = "none"
    matplotlib.rcParams["svg.hashsalt"] = "griddle"
    matplotlib.rcParams["font.sans-serif"] = ["DejaVu Sans", "Helvetica", "Arial"]
    figure = Figure(figsize=(9, 7), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).flat

    for axes, (operation, rows) in zip(panels, rows_of.items(), strict=False):
        counts = [int(row["items"]) for row in rows]
        for column, (label, colour, dashes) in LINES.items():
            if column in rows[0]:
                times_us = [float(row[column]) for row in rows]
                axes.loglog(counts, times_us, dashes, color=colour, label=label)
        ticks = [count for count in counts if count.bit_length() % 4 == 1]
        axes.set_xticks(ticks, [power_of_two(count) for count in ticks])
        axes.set_yticks(list(TIME_TICKS_US), list(TIME_TICKS_US.values()))
        axes.set_title(TITLES[operation])
        axes.set_xlabel("items")
        axes.label_outer()
        axes.minorticks_off()
        axes.grid(color="#dddddd")

    figure.axes[0].legend()
    figure.suptitle(f"Time from host arrays to a host array, {device}")
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("svg", type=Path, nargs="?", help="without it, nothing is drawn")
    options = parser.parse_args()

    rows = list(csv.DictReader(options.csv.read_text().splitlines()))
    if not rows:
        parser.error(f"{options.csv} has no figures")
    rows_of: dict[str, list[Row]] = {}
    for row in rows:
        rows_of.setdefault(row["operation"], []).append(row)

    for operation, its_rows in rows_of.items():
        print(f"{operation}, shared buffers: {verdict(its_rows, 'griddle_shared_us')}")
        print(f"{operation}, ordinary memory: {verdict(its_rows, 'griddle_ordinary_us')}")
    if options.svg:
        draw(rows_of, rows[0]["device"], options.svg)


if __name__ == "__main__":
    main()
