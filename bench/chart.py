#!/usr/bin/env python3
"""Draw the README's chart from the yardstick's output.

make bench | tee results.txt; chart.py results.txt docs/speedups.svg
"""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt

ROW = re.compile(r"^(\w+) .*?([\d.]+)x stock .*?([\d.]+)x tuned", re.MULTILINE)
RIVALS = (("over stock HDF5", "#1f6fb2"), ("over HDF5 with a 1 GiB chunk cache", "#e69f00"))
BAR = 0.4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    rows = ROW.findall(args.results.read_text())
    if not rows:
        parser.error(f"{args.results} holds no rows of the yardstick")

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "h5jet", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.5, 0.28 * len(rows) + 0.8), layout="constrained")
    for column, (label, colour) in enumerate(RIVALS):
        ratios = [float(row[column + 1]) for row in rows]
        places = [i + (column - 0.5) * BAR for i in range(len(rows))]
        bars = axes.barh(places, [ratio - 1 for ratio in ratios], BAR, left=1, color=colour, label=label)
        axes.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], padding=2, fontsize=7)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xscale="log", xlim=(0.7, 150), ylim=(len(rows) - 0.4, -0.6), xlabel="times as fast with h5jet")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(args.picture, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})


if __name__ == "__main__":
    main()
