"""Prints the results of bench/gpu.py as Markdown tables."""

import argparse
import json
from pathlib import Path

from gpubench import report
from gpubench.options import RANKED
from gpubench.report import Record


def table(title: str, heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] + ["--:"] * (len(heading) - 1), *rows]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {title}\n\n{body}\n" if rows else ""


def names_in(cases: list[Record]) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in report.rows_by_name(case)))


def time_of(case: Record, name: str) -> str:
    row = report.rows_by_name(case).get(name)
    return f"{row['value']:.1f}" if row else ""


def error_of(case: Record, name: str) -> str:
    ulps = report.rows_by_name(case).get(name, {}).get("ulps")
    return "" if ulps is None else f"{ulps:,}" if ulps < 1e6 else f"{ulps:.0e}"


def verdict(target: Record) -> str:
    if "ratio" not in target:
        return "not measured"
    return f"{target['ratio']:.3f}" if target["met"] else f"**{target['ratio']:.3f}, missed**"


def by_size(title: str, cases: list[Record]) -> str:
    cases = [case for case in cases if case.get("kind") == "task"]
    rows = [[name, *(time_of(case, name) for case in cases)] for name in names_in(cases)]
    return table(title, ["n", *(f"{case['n']:,}" for case in cases)], rows)


def by_kind(cases: list[Record]) -> str:
    cases = [case for case in cases if case["n"] == RANKED]
    names = [name for name in names_in(cases) if name != "truesum on task"]
    heading = ["", *(case["kind"] for case in cases)]
    times = [[name, *(time_of(case, name) for case in cases)] for name in names]
    errors = []
    for name in names:
        rows = [report.rows_by_name(case).get(name, {}) for case in cases]
        if repeats := [row["repeats"] for row in rows if "repeats" in row]:
            cells = [error_of(case, name) for case in cases]
            errors.append([name, time_of(cases[0], name), *cells, "yes" if all(repeats) else "no"])
    return table(f"{RANKED:,} values by kind of data, us", heading, times) + table(
        f"{RANKED:,} values, ulps from the true sum",
        ["", "us", *heading[1:], "bits repeat"],
        errors,
    )


def flat_targets(cases: list[Record]) -> str:
    rows = [
        [case["name"], t["subject"], t.get("rival", ""), verdict(t), f"{t['limit']:g}"]
        for case in cases
        for t in case["targets"]
    ]
    return table("float32 targets", ["", "time of", "over", "ratio", "target"], rows)


def by_case(group: str, cases: list[Record]) -> str:
    names = names_in(cases)
    rows = [
        [
            case["name"] + ("" if case["unit"] == "us" else f" ({case['unit']})"),
            *(time_of(case, name) for name in names),
            "; ".join(f"{verdict(t)} ({t['limit']:g})" for t in case["targets"]),
        ]
        for case in cases
    ]
    return table(f"{group}, us", ["", *names, "ratio (target)"], rows)


def tables(results: Record) -> str:
    def cases(group: str) -> list[Record]:
        return [case for case in results["cases"] if case["group"] == group and "rows" in case]

    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    text = f"{results['gpu']}, {results['date']}; {versions}; medians of {results['rounds']}.\n\n"
    text += by_size("float32, task data, dirty L2, us", cases("flat"))
    text += by_kind(cases("flat")) + flat_targets(cases("flat"))
    text += by_size("After tuning, us", cases("tuned"))
    for group in "integer", "host", "types", "axes", "ops", "segments", "accumulator":
        text += by_case(group, cases(group))
    return text + report.word_summary(results["cases"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    print(tables(json.loads(parser.parse_args().json.read_text())))
