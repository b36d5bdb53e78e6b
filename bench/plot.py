"""Draws speed against taps, from a JSON file of run.py, as SVG on standard output."""

import argparse
import json
import math
import sys
from html import escape
from pathlib import Path

LEFT, TOP, WIDTH, HEIGHT, LEGEND = 60, 35, 460, 280, 190  # In pixels.
COLOURS = {
    "firth": ("#0072b2", "#56b4e9", "#009e73", "#5e3c99"),
    "peer": ("#d55e00", "#e69f00", "#cc79a7", "#8c510a"),
    "ceiling": ("#777",),
}
STROKES = {"firth": 'stroke-width="2.5"', "peer": "", "ceiling": 'stroke-dasharray="5 4"'}

Curves = dict[tuple[str, str], dict[int, float]]  # By role and name: Gs/s for each tap count.


def read_curves(path: Path, workload: str) -> Curves:
    curves: Curves = {}
    for case in json.loads(path.read_text())["cases"]:
        for result in case["results"]:
            if case["workload"] == workload and (speed := result["gigasamples_per_second"]):
                curves.setdefault((result["role"], result["name"]), {})[case["taps"]] = speed
    return curves


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def share(value: float, ticks: list[float]) -> float:
    """How far along a logarithmic axis it lies."""
    return math.log(value / ticks[0]) / math.log(ticks[-1] / ticks[0])


def speed_ticks(speeds: list[float]) -> list[float]:
    round_numbers = [step * 10.0**power for power in range(-6, 6) for step in (1, 2, 5)]
    lowest = max(tick for tick in round_numbers if tick <= min(speeds))
    highest = min(tick for tick in round_numbers if tick > max(speeds))
    return [tick for tick in round_numbers if lowest <= tick <= highest]


def picture(curves: Curves, title: str) -> str:
    across = sorted({float(taps) for curve in curves.values() for taps in curve})
    up = speed_ticks([speed for curve in curves.values() for speed in curve.values()])
    bottom, right = TOP + HEIGHT, LEFT + WIDTH

    def x(taps: float) -> float:
        return LEFT + WIDTH * share(taps, across)

    def y(speed: float) -> float:
        return bottom - HEIGHT * share(speed, up)

    parts = [text(LEFT - 8, 14, "Gs/s", "end"), text(LEFT + WIDTH / 2, 14, title, "middle")]
    parts.append(text(LEFT + WIDTH / 2, bottom + 32, "taps", "middle"))
    for taps in across:
        parts.append(f'<path d="M{x(taps):.1f} {TOP}V{bottom}" stroke="#e5e5e5"/>')
        parts.append(text(x(taps), bottom + 14, f"{taps:,.0f}", "middle"))
    for speed in up:
        parts.append(f'<path d="M{LEFT} {y(speed):.1f}H{right}" stroke="#e5e5e5"/>')
        parts.append(text(LEFT - 8, y(speed), f"{speed:g}", "end"))
    for place, ((role, name), curve) in enumerate(curves.items()):
        style = f'fill="none" stroke="{COLOURS[role][place % len(COLOURS[role])]}" {STROKES[role]}'
        points = " ".join(f"{x(taps):.1f},{y(speed):.1f}" for taps, speed in sorted(curve.items()))
        level = TOP + 8 + 20 * place
        parts.append(f'<polyline points="{points}" {style}/>')
        parts.append(f'<path d="M{right + 15} {level}h24" {style}/>')
        parts.append(text(right + 45, level, name, "start"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {right + LEGEND} {bottom + 45}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("workload")
    parser.add_argument("--title", help="default: the workload's name")
    arguments = parser.parse_args()
    curves = read_curves(arguments.json, arguments.workload)
    if len({taps for curve in curves.values() for taps in curve}) < 2:
        sys.exit(f"{arguments.json} has fewer than two tap counts of {arguments.workload}")
    print(picture(curves, arguments.title or arguments.workload), end="")


if __name__ == "__main__":
    main()
