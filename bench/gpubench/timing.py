"""Times the candidates of one case on the device, interleaved."""

import functools
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from . import data
from .truth import Truth

Call = Callable[[], Any]
Row = dict[str, Any]

FLUSH_BYTES = 256 << 20
SPIN_CYCLES_PER_SECOND = 2e9
SHORTEST_SPIN = 0.5e-3


@dataclass
class Candidate:
    name: str  # of the variants "name/a" and "name/b", only the faster is reported
    prepare: Callable[[], Call]  # may raise, and then only this candidate is left out
    truth: Truth | None = None
    read: Callable[[Any], torch.Tensor] = lambda result: result  # not timed


@dataclass
class Target:
    """`subject` should take at most `limit` times the fastest of `against`, or else `limit`."""

    subject: str
    against: list[str]
    limit: float


@dataclass
class Case:
    candidates: list[Candidate]
    targets: list[Target]
    cache: str = "clean"
    facts: dict[str, Any] = field(default_factory=dict)
    unit: str = "us"
    # Measures one call in some other way than by device events.
    gauge: Callable[[Call], float] | None = None


class DeviceLostError(Exception):
    """A fault has left CUDA unusable in this process."""


def describe_failure(error: Exception) -> str:
    """One line about an error, provided that the device still works."""
    text = f"{type(error).__name__}: {error}".strip().splitlines()[0][:200]
    try:
        torch.cuda.synchronize()
    except RuntimeError as fault:
        raise DeviceLostError(text) from fault
    return text


@functools.cache
def _flush_buffer() -> torch.Tensor:
    return torch.zeros(FLUSH_BYTES // 4, device=data.DEVICE)


@dataclass
class _Run:
    candidate: Candidate
    call: Call
    host_seconds: float = 0
    values: list[float] = field(default_factory=list)
    picked: list[torch.Tensor] = field(default_factory=list)

    def keep(self, result: Any) -> None:
        if self.candidate.truth:
            self.picked.append(self.candidate.truth.pick(self.candidate.read(result)))

    def warm_up(self) -> None:
        for _ in range(3):
            began = time.perf_counter()
            result = self.call()
            self.host_seconds = time.perf_counter() - began
            self.keep(result)
            torch.cuda.synchronize()

    def row(self) -> Row:
        row: Row = {"name": self.candidate.name, "value": statistics.median(self.values)}
        row["least"] = min(self.values)
        if self.candidate.truth:
            results = torch.stack(self.picked).cpu()
            errors = [self.candidate.truth.ulps(result) for result in results]
            row["ulps"] = max(errors)
            row["repeats"] = len({str(result.tolist()) for result in results}) == 1
        return row


def _time_round(runs: list[_Run], cache: str) -> None:
    # The device must still be busy when the host has queued the call, or host time would count.
    spin = max(SHORTEST_SPIN, 2 * max(run.host_seconds for run in runs))
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in runs]
    for run, (start, end) in zip(runs, events, strict=True):
        torch.cuda._sleep(int(spin * SPIN_CYCLES_PER_SECOND))
        if cache == "dirty":
            _flush_buffer().fill_(1)
        else:
            _flush_buffer().sum()
        start.record()
        result = run.call()
        end.record()
        run.keep(result)
    torch.cuda.synchronize()
    for run, (start, end) in zip(runs, events, strict=True):
        run.values.append(1e3 * start.elapsed_time(end))


def _best_variants(rows: list[Row]) -> list[Row]:
    best: dict[str, Row] = {}
    for row in rows:
        name, _, variant = row["name"].partition("/")
        if name not in best or row["value"] < best[name]["value"]:
            best[name] = row | {"name": name} | ({"variant": variant} if variant else {})
    return list(best.values())


def measure(case: Case, rounds: int, trying: Callable[[str], None]) -> tuple[list[Row], Row]:
    """Gives a row for each candidate that ran, and the reason for each that did not."""
    runs, skipped = [], {}
    for candidate in case.candidates:
        trying(candidate.name)
        try:
            run = _Run(candidate, candidate.prepare())
            run.warm_up()
            runs.append(run)
        except Exception as error:
            skipped[candidate.name.partition("/")[0]] = describe_failure(error)
    trying("")
    shuffler = random.Random(0)
    for _ in range(rounds if runs else 0):
        # What ran just before moves a time by up to 1 us, so no candidate keeps its place.
        order = shuffler.sample(runs, len(runs))
        if case.gauge:
            for run in order:
                run.values.append(case.gauge(run.call))
        else:
            _time_round(order, case.cache)
    return _best_variants([run.row() for run in runs]), skipped
