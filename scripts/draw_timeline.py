#!/usr/bin/env python3
"""Draws a stretch of a trace from `urhip run --trace` as SVG, on standard output."""

import argparse
import json
import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

Event = dict[str, Any]

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 1040, 130, 28, 16, 48, 24
LETTER = 6.4  # The usual width of one.
COLOURS = {
    "kernel": "#f2b263",
    "batch of kernels": "#d98f35",
    "copy or fill": "#7fb8ea",
    "barrier": "#7a5fb5",
    "wait (sleeping)": "#b5dfbd",
    "wait (spinning)": "#ee8f8f",
}


def kind(event: Event) -> str:
    name: str = event["name"]
    if event["cat"] == "wait":
        return name
    arguments: dict[str, Any] = event.get("args", {})
    if "kernels" in arguments:
        return "batch of kernels"
    if "kernel" in arguments:
        return "kernel"
    if name in ("barrier", "marker"):
        return "barrier"
    return "copy or fill" if name.split(" ")[-1] in ("copy", "fill", "read", "write") else "kernel"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" {style}/>'


def bar(x: float, middle: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height}"'
    return f'<rect x="{x:.1f}" y="{middle - height / 2}" {size} rx="2" fill="{colour}"/>'


class Picture:
    def __init__(self, events: list[Event], begin: float, end: float) -> None:
        compilers = {e["tid"] for e in events if e.get("cat") == "compile"}
        events = [e for e in events if e.get("tid") not in compilers]
        self.events, self.begin, self.end = events, begin, end
        self.slices = [e for e in events if e["ph"] == "X" and begin <= e["ts"] + e["dur"] and e["ts"] <= end]
        names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name" and e["ph"] == "M"}
        self.tracks = dict(sorted(names.items(), key=lambda track: track[1]))
        self.middles = {track: TOP + ROW * (row + 0.5) for row, track in enumerate(self.tracks)}
        self.bottom = TOP + ROW * len(self.tracks)

    def x(self, time: float) -> float:
        share = (time - self.begin) / (self.end - self.begin)
        return LEFT + min(max(share, 0), 1) * (WIDTH - LEFT - RIGHT)

    def axes(self) -> Iterator[str]:
        span = self.end - self.begin
        power = 10 ** math.floor(math.log10(span / 10))
        step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 10)
        for tick in range(int(span / step) + 1):
            x = self.x(self.begin + tick * step)
            yield line(x, TOP, x, self.bottom, 'stroke="#e4e4e4"')
            yield text(x, self.bottom + 10, f"{tick * step / 1000:g} ms", "middle")
        for track, name in self.tracks.items():
            yield text(LEFT - 10, self.middles[track], name, "end")

    def bars(self) -> Iterator[str]:
        for event in self.slices:
            left, middle = self.x(event["ts"]), self.middles[event["tid"]]
            width = max(self.x(event["ts"] + event["dur"]) - left - 1, 2)
            yield bar(left, middle, width, BAR, COLOURS[kind(event)])
            if len(event["name"]) * LETTER < width:
                yield text(left + width / 2, middle, event["name"], "middle")

    def arrows(self) -> Iterator[str]:
        tails = {e["id"]: e for e in self.events if e["ph"] == "s" and e["ts"] >= self.begin}
        for head in self.events:
            tail = tails.get(head["id"]) if head["ph"] == "f" and head["ts"] <= self.end else None
            if tail and tail["tid"] != head["tid"]:
                start, stop = self.middles[tail["tid"]], self.middles[head["tid"]]
                edge = math.copysign(BAR / 2, stop - start)
                style = 'stroke="#333" marker-end="url(#head)"'
                yield line(self.x(tail["ts"]), start + edge, self.x(head["ts"]), stop - edge, style)

    def legend(self) -> Iterator[str]:
        x, y = float(LEFT), self.bottom + 36
        shown = {kind(event) for event in self.slices}
        for name, colour in COLOURS.items():
            if name in shown:
                yield bar(x, y, 12, 12, colour) + text(x + 17, y, name)
                x += len(name) * LETTER + 40
        yield line(x, y, x + 18, y, 'stroke="#333" marker-end="url(#head)"') + text(x + 24, y, "dependency")

    def svg(self) -> Iterator[str]:
        size = f'viewBox="0 0 {WIDTH} {self.bottom + 56}"'
        yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        yield '<marker id="head" markerWidth="6" markerHeight="6" refX="6" refY="3" orient="auto">'
        yield '<path d="M0 0 6 3 0 6z" fill="#333"/></marker>'
        yield '<rect width="100%" height="100%" fill="white"/>'
        for part in (self.axes(), self.bars(), self.arrows(), self.legend()):
            yield from part
        yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="commands to pass over first")
    parser.add_argument("--commands", type=int, default=24, metavar="N", help="commands to show")
    arguments = parser.parse_args()
    try:
        events: list[Event] = json.loads(arguments.trace.read_bytes())
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {arguments.trace} as a trace: {error}")

    commands = sorted((e for e in events if e.get("cat") == "command"), key=lambda e: e["ts"])
    chosen = commands[arguments.skip :][: arguments.commands]
    if not chosen:
        parser.error(f"nothing to draw: the trace has {len(commands)} commands")
    begin, end = chosen[0]["ts"], max(e["ts"] + e["dur"] for e in chosen)
    print("\n".join(Picture(events, begin, max(end, begin + 1)).svg()))


if __name__ == "__main__":
    main()
