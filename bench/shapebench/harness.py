"""The options, timing and report that the benchmarks of many shapes share."""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from gpubench import timing

import truesum

from .reduction import DEVICE, Call

Row = dict[str, Any]


def set_up(parser: argparse.ArgumentParser, rounds: int) -> argparse.Namespace:
    add = parser.add_argument
    add("--match", default="", metavar="REGEX", help="only the cases whose name matches")
    add("--rounds", type=int, default=rounds, help=f"timings behind each median ({rounds})")
    add("--json", type=Path, help="where the results go")
    torch.manual_seed(0)
    if DEVICE == "cpu":
        torch.set_num_threads(1)
        truesum.set_num_threads(1)
    return parser.parse_args()


def by_host_clock(call: Call) -> float:
    began = time.perf_counter()
    call()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - began)


def _when_warm(call: Call) -> float:
    call()
    return by_host_clock(call)


def median_times(calls: list[Call], rounds: int) -> list[float]:
    if DEVICE == "cpu":
        samples = [[_when_warm(call) for call in calls] for _ in range(rounds)]
        return [statistics.median(times) for times in zip(*samples, strict=True)]
    candidates = [timing.Candidate(str(i), lambda c=c: c) for i, c in enumerate(calls)]
    rows, failures = timing.measure(timing.Case(candidates, []), rounds, lambda _: None)
    if failures:
        raise RuntimeError(f"a call failed: {failures}")
    return [row["value"] for row in rows]


def report(name: str, ours: float, peer: float, is_right: bool, note: str = "") -> Row:
    verdict = f"{ours / peer:5.2f}" + ("" if is_right else " WRONG")
    print(f"{name:90} {ours:9.1f} {peer:9.1f} {verdict}  {note}".rstrip(), flush=True)
    return {"name": name, "us": ours, "peer_us": peer, "right": is_right}


def summarize(rows: list[Row]) -> None:
    if ratios := [row["us"] / row["peer_us"] for row in rows if "us" in row]:
        print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.2f}\n")
