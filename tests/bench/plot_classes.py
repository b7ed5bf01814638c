"""Plots, class by class, each one-thread cpu case's ratio to its fastest peer.

usage: plot_classes.py JSON PNG
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

FASTER, SLOWER = "#2166ac", "#d6604d"
TICKS = [0.25, 0.5, 1, 2, 4, 8]


def main() -> int:
    classes: dict[str, list[float]] = defaultdict(list)
    for case in json.loads(Path(sys.argv[1]).read_text())["cases"]:
        ratios = [peer["ratio"] for peer in case["peers"] if "ratio" in peer]
        if case["place"] == "cpu, 1 thread" and ratios:
            classes[case["class"]].append(min(ratios))
    if not classes:
        return 0

    figure = Figure(figsize=(7, 1 + 0.28 * len(classes)), layout="constrained")
    axes = figure.subplots()
    for row, ratios in enumerate(classes.values()):
        colors = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
        axes.scatter(ratios, [row] * len(ratios), s=14, c=colors, alpha=0.6, linewidths=0)
        axes.plot(geometric_mean(ratios), row, "|", color="black", markersize=13)
    axes.set_xscale("log", base=2)
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.set_yticks(range(len(classes)), list(classes))
    axes.invert_yaxis()
    axes.axvline(1, color="black", lw=0.8)
    axes.grid(axis="x", alpha=0.3)
    axes.set_xlabel("The fastest peer's time over Epicycle's: each case, and the geometric mean")
    figure.savefig(sys.argv[2], dpi=100)
    return 0


if __name__ == "__main__":
    sys.exit(main())
