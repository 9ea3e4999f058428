#!/usr/bin/env python3
"""Draw the README's chart from the output of the benchmarks.

(make bench-apps; make bench; make bench-twins) > results.txt; chart.py results.txt docs/speedups.svg
"""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt

ROW = re.compile(r"^(\w+) .*?([\d.]+)x stock", re.MULTILINE)

# Each panel has a title, a colour, and a label for each row that it shows.
PANELS = (
    (
        "Whole jobs, from start to exit",
        "#1f6fb2",
        {
            "loader": "Data loader with two workers",
            "xarray_merge": "xarray: merge netCDF files",
            "detector_sum": "Sum a detector's frames",
            "nccopy": "nccopy: rechunk a file",
            "pandas_query": "pandas: query a table",
            "xarray_resample": "xarray: resample in time",
            "anndata_read": "anndata: read",
            "anndata_write": "anndata: subset and write",
        },
    ),
    (
        "HDF5's part alone: compressed arrays",
        "#e69f00",
        {
            "write_time_slices": "Write one time step after another",
            "read_time_slices": "Read one time step after another",
            "read_all": "Read all",
            "write_all": "Write all",
        },
    ),
    (
        "HDF5's part alone: other layouts and storage",
        "#009e73",
        {
            "virtual_steps": "Virtual dataset, step by step",
            "raw_batches": "Uncompressed, batches of random rows",
            "swmr_read_series": "SWMR reader, series at points",
            "remote_whole": "Remote file object, read all",
            "slow_gzip_series": "5 ms a request, series at points",
            "slow_gzip_whole": "5 ms a request, read all",
            "strings": "Variable-length strings",
        },
    ),
)
TICKS = (1, 2, 5, 10, 20, 50, 100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    speedups = {name: float(ratio) for name, ratio in ROW.findall(args.results.read_text())}
    if missing := [name for _, _, labels in PANELS for name in labels if name not in speedups]:
        parser.error(f"{args.results} lacks {', '.join(missing)}")

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "h5jet", "font.size": 9})
    heights = [len(labels) for _, _, labels in PANELS]
    figure, panels = plt.subplots(
        len(PANELS), sharex=True, height_ratios=heights, figsize=(7.5, 0.22 * sum(heights) + 1.4), layout="constrained"
    )
    for axes, (title, colour, labels) in zip(panels, PANELS, strict=True):
        names = sorted(labels, key=speedups.__getitem__)
        bars = axes.barh([labels[name] for name in names], [speedups[name] - 1 for name in names], left=1, color=colour)
        axes.bar_label(bars, [f"{speedups[name]:.{int(speedups[name] < 10)}f}" for name in names], padding=2)
        axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
        axes.set(xscale="log", xlim=(1, 150))
        axes.set_xticks(TICKS, map(str, TICKS))
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("times as fast as stock HDF5, on two cores")
    figure.savefig(args.picture, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})


if __name__ == "__main__":
    main()
