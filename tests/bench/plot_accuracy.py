"""Plots epicycle-accuracy's errors and tabulates them. Fails if cpu's are well above FFTW's.

usage: plot_accuracy.py CSV PNG
"""

import csv
import math
import sys
from dataclasses import dataclass
from statistics import fmean

from matplotlib.figure import Figure

ROUNDOFF = {"f32": 2.0**-24, "f64": 2.0**-53}
PEER = "FFTW"
MOST_OVER_PEER = 1.1


@dataclass(frozen=True)
class Family:
    """Lengths that share an error bound: factor * u * sqrt(log2 n)."""

    title: str
    classes: tuple[str, ...]
    factor: float

    def bound(self, length: int) -> float:
        return self.factor * math.sqrt(max(1.0, math.log2(length)))


FAMILIES = [
    Family("no prime factor past 13", ("power of two", "smooth"), 1.25),
    Family("a prime factor past 13", ("prime", "awkward"), 2.5),
]


@dataclass(frozen=True)
class Point:
    library: str
    precision: str
    length: int
    family: Family
    error: float  # in units of the precision's roundoff


def read_points(path: str) -> list[Point]:
    with open(path, newline="") as file:
        return [
            Point(
                row["library"],
                row["precision"],
                int(row["length"]),
                next(family for family in FAMILIES if row["class"] in family.classes),
                float(row["error"]) / ROUNDOFF[row["precision"]],
            )
            for row in csv.DictReader(file)
        ]


def draw(points: list[Point], libraries: list[str], path: str) -> None:
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey="col")
    for row, precision in zip(panels, ROUNDOFF, strict=True):
        for axes, family in zip(row, FAMILIES, strict=True):
            shown = [p for p in points if p.precision == precision and p.family == family]
            for index, library in enumerate(libraries):
                own = [p for p in shown if p.library == library]
                axes.plot(
                    [p.length for p in own],
                    [p.error for p in own],
                    "..+x1234"[index],
                    color="0.6" if library == PEER else f"C{index - 1}",
                    label=library,
                )
            lengths = sorted({p.length for p in shown})
            axes.plot(lengths, [family.bound(n) for n in lengths], "k--", lw=1, label="bound")
            axes.set_xscale("log", base=2)
            axes.set_title(f"{precision}, {family.title}")
            axes.set_ylim(bottom=0)
            axes.grid(alpha=0.3)
    panels[0][0].legend(loc="upper left")
    figure.supxlabel("Length")
    figure.supylabel("Relative L2 error, in units of u (2⁻²⁴ or 2⁻⁵³)")
    figure.savefig(path, dpi=90)


def tabulate(points: list[Point], libraries: list[str]) -> bool:
    """Prints Markdown. Returns whether Epicycle keeps its bound, and cpu its place beside FFTW."""
    good = True
    peer_error = {(p.precision, p.length): p.error for p in points if p.library == PEER}
    print("| Library | Precision | Lengths | Mean error | Over FFTW's | Most of the bound |")
    print("|---|---|--:|--:|--:|--:|")
    for library in libraries:
        for precision in ROUNDOFF:
            own = [p for p in points if p.library == library and p.precision == precision]
            if not own:
                continue
            mean = fmean(p.error for p in own)
            ratio = mean / fmean(peer_error.get((precision, p.length), math.nan) for p in own)
            share = max(p.error / p.family.bound(p.length) for p in own)
            cells = f"{len(own)} | {mean:.2f} u | {ratio:.2f} | {share:.0%}"
            print(f"| {library} | {precision} | {cells} |")
            if (library != PEER and share > 1) or (library == "cpu" and ratio > MOST_OVER_PEER):
                print(f"{library} is too inaccurate in {precision}", file=sys.stderr)
                good = False
    return good


def main() -> int:
    points = read_points(sys.argv[1])
    libraries = list(dict.fromkeys(p.library for p in points))
    draw(points, libraries, sys.argv[2])
    return 0 if tabulate(points, libraries) else 1


if __name__ == "__main__":
    sys.exit(main())
