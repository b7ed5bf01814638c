"""Plots each benchmark case's ratio to its peers, with a panel for each place that was measured.

usage: plot_speed.py JSON PNG
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from math import ceil, floor, log2
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ROW_INCHES = 0.15
TITLE_ROWS = 7
PANEL_INCHES = 5.0
MOST_COLUMNS = 3
FASTER, SLOWER = "#2166ac", "#d6604d"


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    peer: str  # the first one listed
    ratios: dict[str, float]  # by peer; none for one that failed


def draw_panel(axes: Axes, title: str, cases: list[Case]) -> None:
    """Bars for each case's main peer, and marks for the others."""
    labels: list[str] = []
    headings: list[int] = []
    marks: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for group, members in groupby(cases, lambda case: case.group):
        shown = list(members)
        peer = shown[0].peer
        ratios = [case.ratios[peer] for case in shown if peer in case.ratios]
        headings.append(len(labels))
        labels.append(f"{group}, to {peer}" + (f": {geometric_mean(ratios):.2f}" if ratios else ""))
        for case in shown:
            row = len(labels)
            labels.append(case.name)
            ratio = case.ratios.get(peer)
            if ratio:
                axes.barh(row, ratio - 1, left=1, color=FASTER if ratio >= 1 else SLOWER)
            figure = f"{ratio:.2f}" if ratio else "–"
            axes.text(1.02, row, figure, va="center", transform=axes.get_yaxis_transform())
            for other in case.ratios.keys() - {peer}:
                marks[other].append((case.ratios[other], row))

    for (other, points), marker in zip(sorted(marks.items()), "ox+^sv", strict=False):
        axes.plot(*zip(*points, strict=True), marker, color="black", ms=3, mfc="white", label=other)
    if marks:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderpad=0)

    every = [log2(ratio) for case in cases for ratio in case.ratios.values()]
    powers = range(floor(min([-1, *every]) - 0.05), ceil(max([1, *every]) + 0.05) + 1)
    axes.set_xscale("log", base=2)
    axes.set_xticks([2.0**p for p in powers], [f"1/{2**-p}" if p < 0 else 2**p for p in powers])
    axes.set_xlim(2.0 ** powers[0], 2.0 ** powers[-1])
    axes.set_yticks(range(len(labels)), labels)
    for row in headings:
        axes.get_yticklabels()[row].set_fontweight("bold")
    axes.set_ylim(len(labels), -1)
    axes.tick_params(axis="y", length=0)
    axes.axvline(1, color="black", lw=0.8)
    axes.grid(axis="x", alpha=0.3)
    axes.set_title(title, loc="right", pad=16, fontsize=9)


def rows_of(cases: list[Case]) -> int:
    return len(cases) + len({case.group for case in cases}) + TITLE_ROWS


def main() -> int:
    report = json.loads(Path(sys.argv[1]).read_text())
    panels: dict[str, list[Case]] = defaultdict(list)
    for case in report["cases"]:
        ratios = {peer["name"]: peer["ratio"] for peer in case["peers"] if "ratio" in peer}
        first = case["peers"][0]["name"] if case["peers"] else "no peer"
        panels[case["place"]].append(Case(case["class"], case["case"], first, ratios))
    if not panels:
        print(f"{sys.argv[1]} holds no case to plot", file=sys.stderr)
        return 1
    devices = {place["place"]: place["device"] for place in report["places"]}

    # Each panel, from the longest, goes under the column that is shortest so far.
    columns: list[list[str]] = [[] for _ in range(min(MOST_COLUMNS, len(panels)))]
    heights = [0] * len(columns)
    for place in sorted(panels, key=lambda place: -rows_of(panels[place])):
        shortest = heights.index(min(heights))
        columns[shortest].append(place)
        heights[shortest] += rows_of(panels[place])

    rcParams.update({"font.size": 7, "text.parse_math": False})
    height = max(heights) + 2
    figure = Figure(figsize=(PANEL_INCHES * len(columns), ROW_INCHES * height))
    for index, column in enumerate(columns):
        top = 2
        for place in column:
            rows = rows_of(panels[place])
            top += rows
            left, bottom = (index + 0.38) / len(columns), 1 - (top - 2) / height
            box = (left, bottom, 0.52 / len(columns), (rows - TITLE_ROWS + 1) / height)
            draw_panel(figure.add_axes(box), f"{place}\n{devices[place][:60]}", panels[place])
    title = "The peer's time over Epicycle's: right of 1, Epicycle is faster"
    figure.suptitle(title, y=1 - 0.5 / height, fontsize=10)
    figure.savefig(sys.argv[2], dpi=100)
    return 0


if __name__ == "__main__":
    sys.exit(main())
