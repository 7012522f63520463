"""Judges results against their targets, and words them for a terminal."""

import statistics
import textwrap
from typing import Any

Record = dict[str, Any]

GEOMETRIES_SHOWN = 12


def is_exact(name: str) -> bool:
    return name.startswith("truesum") or name == "submission"


def rows_by_name(case: Record) -> dict[str, Record]:
    return {row["name"]: row for row in case.get("rows", [])}


def judge(case: Record) -> None:
    """Gives each target that could be measured its ratio, and the rival that sets it."""
    values = {name: row["value"] for name, row in rows_by_name(case).items()}
    for target in case.get("targets", []):
        rivals = [name for name in target["against"] if name in values]
        if target["subject"] in values and (rivals or not target["against"]):
            target["rival"] = min(rivals, key=values.__getitem__, default=None)
            target["ratio"] = values[target["subject"]] / values.get(target["rival"], 1)
            target["met"] = target["ratio"] <= target["limit"]


def has_failed(case: Record) -> bool:
    """A peer may be absent, but truesum itself must run."""
    return "failure" in case or any(name.startswith("truesum") for name in case["skipped"])


def wrong_rows(case: Record) -> list[Record]:
    return [row for row in case.get("rows", []) if is_exact(row["name"]) and row.get("ulps")]


def _word_row(row: Record) -> str:
    text = f"{row['name']} {row['value']:.1f}"
    if row.get("ulps") or row.get("repeats") is False:
        wrong = "WRONG " if is_exact(row["name"]) else ""
        text += f" [{wrong}{row['ulps']:.3g} ulp{'' if row['repeats'] else ' varies'}]"
    return text


def _word_target(target: Record) -> str:
    if "ratio" not in target:
        return f"{target['subject']}: not measured"
    rival = f"/{target['rival']}" if target["rival"] else ""
    verdict = "<=" if target["met"] else "MISSES"
    return f"{target['subject']}{rival} {target['ratio']:.3f} {verdict} {target['limit']:g}"


def word_case(case: Record) -> str:
    title = f"{case['group']} {case['name']}: "
    if "failure" in case:
        return f"{title}FAILED: {case['failure']}"
    rows = case["rows"]
    if case["group"] == "geometry":
        fastest = sorted(rows, key=lambda row: row["value"])[:GEOMETRIES_SHOWN]
        rows = [row for row in rows if row["name"] == "truesum" and row not in fastest] + fastest
    text = ", ".join(map(_word_row, rows)) + f" {case['unit']}"
    text += "".join(f" | {_word_target(target)}" for target in case["targets"])
    return textwrap.fill(title + text, 200, subsequent_indent="    ")


def geometric_mean(cases: list[Record]) -> float | None:
    """Of our time over the faster peer's, for rows and columns."""
    targets = [case["targets"][0] for case in cases if case.get("in_geometric_mean")]
    ratios = [target["ratio"] for target in targets if "ratio" in target]
    return statistics.geometric_mean(ratios) if ratios else None


def word_summary(cases: list[Record]) -> str:
    skipped: dict[tuple[str, str], int] = {}
    for case in cases:
        for name, reason in case.get("skipped", {}).items():
            key = ("truesum" if case["group"] == "geometry" and is_exact(name) else name, reason)
            skipped[key] = skipped.get(key, 0) + 1
    lines = [f"skipped {name} {count} time(s): {why}" for (name, why), count in skipped.items()]
    if mean := geometric_mean(cases):
        lines.append(f"rows and columns, geometric mean over the faster peer: {mean:.3f}")
    verdicts = [target.get("met") for case in cases for target in case.get("targets", [])]
    wrong = [f"{case['group']} {case['name']}" for case in cases if wrong_rows(case)]
    lines.append(
        f"targets: {verdicts.count(True)} met, {verdicts.count(False)} missed, "
        f"{verdicts.count(None)} not measured; failed cases: {sum(map(has_failed, cases))}; "
        f"wrong bits: {', '.join(wrong) or 'none'}"
    )
    return "\n".join(lines)
