#!/usr/bin/env python3
"""Prints the results of scripts/bench as a Markdown table, and can draw them as an SVG chart."""

import argparse
import csv
import math
from dataclasses import dataclass
from html import escape
from pathlib import Path

BY_HAND = "by hand"
COLOURS = ["#0072b2", "#e69f00", "#009e73"]
# The chart's columns and rows, in pixels.
NAMES, PLOT, LABELS, TOP, BAR, GAP = 180, 520, 70, 64, 11, 8
# The ratios at the ends of its logarithmic axis.
LEAST, MOST = 1 / 8, 16


@dataclass
class Result:
    unit: str
    value: float
    driver: float | None

    def time_ratio(self) -> float | None:
        """The adapter's time over the driver's, also where the figures are rates."""
        if not self.driver or not self.value:
            return None
        return self.driver / self.value if self.unit.endswith("/s") else self.value / self.driver


Results = dict[str, dict[str, Result]]


def read(path: Path) -> tuple[list[str], Results]:
    """Gives the adapters, and the results by case and adapter."""
    results: Results = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            driver = float(row["driver"]) if row["driver"] else None
            results.setdefault(row["case"], {})[row["adapter"]] = Result(
                row["unit"], float(row["value"]), driver
            )
    # A step that was written by hand is the driver's time for that case.
    for case in results.values():
        if by_hand := case.pop(BY_HAND, None):
            for result in case.values():
                result.driver = by_hand.value
    results = {name: case for name, case in results.items() if case}
    return list(dict.fromkeys(adapter for case in results.values() for adapter in case)), results


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if 0.1 <= ratio < 10 else f"{number(ratio)}x"


def cell(result: Result | None) -> str:
    if result is None:
        return "-"
    ratio = result.time_ratio()
    return number(result.value) + (f" ({times(ratio)})" if ratio else "")


def table(adapters: list[str], results: Results) -> str:
    rows = [["case", "unit", "driver", *adapters], ["---"] * (3 + len(adapters))]
    for name, case in results.items():
        first = next(iter(case.values()))
        driver = number(first.driver) if first.driver else "-"
        rows.append([name, first.unit, driver, *(cell(case.get(adapter)) for adapter in adapters)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", "In brackets: the time taken, over the driver's in the same run."])


def position(ratio: float) -> float:
    return NAMES + PLOT * math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def chart(adapters: list[str], results: Results, title: str) -> str:
    """Bars grow from the driver's time: to the left is faster, to the right is slower."""
    cases = {name: case for name, case in results.items() if any(result.driver for result in case.values())}
    row_height = BAR * len(adapters) + GAP
    height = TOP + row_height * len(cases) + GAP
    shapes = ['<rect width="100%" height="100%" fill="white"/>', text(GAP, 18, title)]
    for index, adapter in enumerate(adapters):
        shapes.append(
            text(NAMES + 150 * index, 38, f"\N{BLACK SQUARE} {adapter}", colour=COLOURS[index % len(COLOURS)])
        )
    for power in range(round(math.log2(LEAST)), round(math.log2(MOST)) + 1):
        x, stroke = position(2**power), "#222" if power == 0 else "#ddd"
        shapes.append(f'<path d="M{x:.0f} {TOP - 4}V{height}" stroke="{stroke}"/>')
        shapes.append(text(x, TOP - 8, f"{2**power:g}x", "middle"))
    for row, (name, case) in enumerate(cases.items()):
        top = TOP + row * row_height
        shapes.append(text(NAMES - GAP, top + row_height / 2, name, "end"))
        for index, adapter in enumerate(adapters):
            if adapter in case and (ratio := case[adapter].time_ratio()):
                left, right = sorted([position(1), position(ratio)])
                y, colour = top + index * BAR, COLOURS[index % len(COLOURS)]
                size = f'width="{max(right - left, 1):.1f}" height="{BAR - 1}"'
                shapes.append(f'<rect x="{left:.1f}" y="{y}" {size} fill="{colour}"/>')
                shapes.append(text(right + 4, y + BAR - 2, times(ratio), colour=colour))
    frame = f'width="{NAMES + PLOT + LABELS}" height="{height}" font-family="sans-serif" font-size="11"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the TSV file that scripts/bench wrote")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write an SVG chart to FILE")
    parser.add_argument("--title", default="Time over the driver's, called directly (less is better)")
    options = parser.parse_args()
    adapters, results = read(options.results)
    print(table(adapters, results))
    if options.chart:
        options.chart.write_text(chart(adapters, results, options.title), encoding="utf-8")


if __name__ == "__main__":
    main()
