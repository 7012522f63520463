"""Draws two charts from the results of bench/gpu.py: floor.svg and error.svg."""

import argparse
import json
import sys
from pathlib import Path

from gpubench.options import RANKED, TASK_SIZES
from gpubench.report import Record, rows_by_name
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

OURS, GREY = "#c1272d", "#8a8a8a"
COLOURS = {
    "truesum": OURS,
    "CUB atomic": "#56b4e9",
    "CUB default": "#0072b2",
    "CUB reproducible": "#7b5ea7",
    "torch.sum": "#e69f00",
    "CuPy": "#009e73",
    "double_atomic": GREY,
}


def new_axes(title: str, subtitle: str) -> Axes:
    figure = Figure(figsize=(8, 4.8), layout="constrained", facecolor="white")
    axes = figure.subplots()
    figure.suptitle(title, x=0.02, ha="left", fontweight="bold")
    axes.set_title(subtitle, loc="left", fontsize=9, color="#555555")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#ececec")
    axes.set_axisbelow(True)
    return axes


def spread(positions: list[float], gap: float) -> list[float]:
    """Moves sorted positions up until they are `gap` apart."""
    moved: list[float] = []
    for position in positions:
        moved.append(max(position, moved[-1] + gap) if moved else position)
    return moved


def floor_chart(cases: list[Record], gpu: str) -> Figure:
    rows = {c["n"]: rows_by_name(c) for c in cases if c["kind"] == "task"}
    rows = {n: row for n, row in rows.items() if n >= TASK_SIZES[0] and "read floor" in row}
    axes = new_axes(
        "Time to sum float32 values, over the time just to read them",
        f"{gpu}, data and cache state of vectorsum_v2. Lower is better.",
    )
    for name, colour in COLOURS.items():
        if sizes := [n for n in sorted(rows) if name in rows[n]]:
            ratios = [rows[n][name]["value"] / rows[n]["read floor"]["value"] for n in sizes]
            ours = name == "truesum"
            style = {"linewidth": 3 if ours else 1.4, "zorder": 3 if ours else 2, "markersize": 4}
            label = "truesum (exact)" if ours else name
            axes.plot(sizes, ratios, "o-", color=colour, label=label, **style)
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--", label="read floor")
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(list(rows), [f"{n / 1e6:.{1 if n < 1e7 else 0}f}M" for n in rows])
    axes.set(xlabel="values", ylabel="time / read floor")
    axes.legend(frameon=False, loc="upper right")
    return axes.figure


def error_chart(cases: list[Record], gpu: str) -> Figure:
    ranked = {c["kind"]: rows_by_name(c) for c in cases if c["n"] == RANKED}
    kind = "normal" if "normal" in ranked else next(iter(ranked))
    rows = [row for name, row in ranked[kind].items() if "ulps" in row and name != "submission"]
    axes = new_axes(
        "Error against time", f"{gpu}, {RANKED:,} float32 values of {kind} data, dirty L2."
    )
    fastest = min(row["value"] for row in ranked[kind].values())
    top = 1.45 * fastest  # what is slower is drawn as an arrowhead at the top
    for row in rows:
        size = 90 if row["name"] == "truesum" else 30
        style = {"marker": "^" if row["value"] > top else "o", "zorder": 3, "clip_on": False}
        colour = COLOURS.get(row["name"], GREY)
        axes.scatter(row["ulps"], min(row["value"], top), size, colour, **style)
    if floor := ranked[kind].get("read floor"):
        axes.axhline(floor["value"], color="black", linewidth=0.8, linestyle="--")
        rows.append(floor | {"ulps": None})
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xlim(-0.3, 2 * max(1, *(row["ulps"] or 0 for row in rows)))
    axes.set_ylim(0.98 * fastest, top)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="ulps from the true sum", ylabel="time, µs")
    label_in_margin(axes, sorted(rows, key=lambda row: row["value"]))
    return axes.figure


def label_in_margin(axes: Axes, rows: list[Record]) -> None:
    """The fast methods crowd together, so their names stand in a column, in order of time."""
    to_axes = axes.transScale + axes.transLimits
    points = [(row["ulps"] or 0, min(row["value"], axes.get_ylim()[1])) for row in rows]
    gap = 0.95 / max(len(rows), 24)
    heights = spread([to_axes.transform(point)[1] for point in points], gap)
    heights = [min(height, 1 - gap * (len(rows) - 1 - i)) for i, height in enumerate(heights)]
    for row, point, height in zip(rows, points, heights, strict=True):
        colour = COLOURS.get(row["name"], "#555555")
        leader = {"arrowstyle": "-", "color": colour, "alpha": 0.2, "relpos": (0, 0.5)}
        error = "" if row["ulps"] is None else f", {row['ulps']:,} ulps"
        axes.annotate(
            f"{row['name']}: {row['value']:.1f} µs{error}",
            point,
            (1.05, height),
            textcoords="axes fraction",
            annotation_clip=False,
            va="center",
            color=colour,
            fontsize=8.5,
            fontweight="bold" if row["name"] == "truesum" else None,
            arrowprops=leader if error else None,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--format", choices=["svg", "png"], default="svg")
    options = parser.parse_args()
    results = json.loads(options.json.read_text())
    cases = [case for case in results["cases"] if case["group"] == "flat" and "rows" in case]
    if not any(case["n"] == RANKED for case in cases):
        sys.exit(f"{options.json} has no results of the flat group at {RANKED} values")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, draw in ("floor", floor_chart), ("error", error_chart):
        draw(cases, results["gpu"]).savefig(options.folder / f"{name}.{options.format}", dpi=130)


if __name__ == "__main__":
    main()
