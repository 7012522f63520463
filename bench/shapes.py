"""Times reductions of many layouts beside the fastest peer: on the GPU, or else on one CPU core.

The exit status is 1 if a result of ours is wrong.
"""

import argparse
import json
import re
import statistics
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from gpubench import timing
from shapebench import layouts
from shapebench.reduction import DEVICE, Call, Reduction

import truesum


def on_host(call: Call) -> float:
    call()
    began = time.perf_counter()
    call()
    return 1e6 * (time.perf_counter() - began)


def median_times(calls: list[Call], rounds: int) -> list[float]:
    if DEVICE == "cpu":
        samples = [[on_host(call) for call in calls] for _ in range(rounds)]
        return [statistics.median(times) for times in zip(*samples, strict=True)]
    candidates = [timing.Candidate(str(i), lambda c=c: c) for i, c in enumerate(calls)]
    rows, failures = timing.measure(timing.Case(candidates, []), rounds, lambda _: None)
    if failures:
        sys.exit(f"a call failed: {failures}")
    return [row["value"] for row in rows]


def measure(cases: Iterable[Reduction], options: argparse.Namespace) -> list[dict[str, Any]]:
    rows = []
    for case in cases:
        if not re.search(options.match, str(case)):
            continue
        ours, *peers = median_times([case.ours(), *case.peers()], options.rounds)
        is_right = case.is_right(case.ours()())
        rows.append({"name": str(case), "us": ours, "peer_us": min(peers), "right": is_right})
        verdict = f"{ours / min(peers):5.2f}" + ("" if is_right else " WRONG")
        print(f"{case!s:90} {ours:9.1f} {min(peers):9.1f} {verdict}", flush=True)
    if ratios := [row["us"] / row["peer_us"] for row in rows]:
        print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.2f}\n")
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", default=["programs", "7"], help="'programs', or seeds (programs 7)")
    add("--count", type=int, default=120, help="random layouts for each seed (120)")
    add("--match", default="", metavar="REGEX", help="only the cases whose name matches")
    add("--rounds", type=int, default=9, help="timings behind each median (9)")
    add("--json", type=Path, help="where the results go")
    options = parser.parse_args()
    torch.manual_seed(0)
    if DEVICE == "cpu":
        torch.set_num_threads(1)
        truesum.set_num_threads(1)
    results = {}
    for group in options.groups:
        is_seed = group != "programs"
        cases = layouts.at_random(int(group), options.count) if is_seed else layouts.in_programs()
        results[group] = measure(cases, options)
    if options.json:
        options.json.write_text(json.dumps(results) + "\n")
    return int(not all(row["right"] for rows in results.values() for row in rows))


if __name__ == "__main__":
    sys.exit(main())
