"""Times truesum on the CPU beside a plain vector sum, NumPy, PyTorch, math.fsum and xsum.

The candidates of a case take turns, and each figure is the least of its rounds.
"""

import argparse
import contextlib
import importlib
import json
import math
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import truesum
from truesum._native import _plain_sum

Call = Callable[[], object]
ORDINARY = ("task", "normal")
AWKWARD = ("lognormal", "wide", "cancel", "outliers")
ROW_LENGTHS = (4, 16, 128, 1024, 8192, 2**20)
PATTERN = 2**20  # long arrays repeat this many random values
CASE_SECONDS = 0.5  # a slow candidate stops taking turns after this long
TURN_SECONDS = 0.002  # a fast one is called in a loop for this long


def optional(name: str) -> Any:
    with contextlib.suppress(ImportError):
        return importlib.import_module(name)
    print(f"{name} is not installed, and is left out")
    return None


torch = optional("torch")
xsum = optional("xsum")


@dataclass
class Case:
    name: str
    calls: dict[str, Call]
    targets: dict[str, float] = field(default_factory=dict)  # the most our time may be over theirs
    threads: int = 1


def make_data(kind: str, dtype: str, n: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    count = min(n, PATTERN)
    low, high = (-1070, 980) if dtype == "float64" else (-145, 90)
    x = rng.standard_normal(count)
    if kind == "task":
        x = x * rng.uniform(0.1, 10) + rng.uniform(-100, 100)
    elif kind == "lognormal":
        x = np.exp(5 * x) * rng.choice([-1, 1], count)
    elif kind == "outliers":  # one exponent, and a far one in every block
        x = rng.uniform(1, 2, count)
        x[::1000] = 2.0**low
    elif kind in ("wide", "cancel"):
        x = np.ldexp(x, rng.integers(low, high, count))
    if kind == "cancel":
        x = rng.permutation(np.concatenate([x[: count // 2], -x[: count // 2]]))
    return np.resize(x.astype(dtype), n)


def sized(kind: str, dtype: str, size: int) -> np.ndarray:
    return make_data(kind, dtype, size // np.dtype(dtype).itemsize)


def xsum_total(x: np.ndarray) -> float:
    acc = xsum.xsum_large_accumulator()
    xsum.xsum_add(acc, x)
    return xsum.xsum_round(acc)


def torch_sum(x: np.ndarray, *axis: int) -> dict[str, Call]:
    return {"torch": partial(torch.from_numpy(x).sum, *axis)} if torch else {}


def flat_cases(size: int) -> Iterator[Case]:
    every_cpu = truesum.get_num_threads()
    for dtype, limit in (("float32", 1.10), ("float64", 1.15)):
        for kind in ORDINARY + AWKWARD:
            x = sized(kind, dtype, size)
            for threads in sorted({1, every_cpu} if kind in ORDINARY else {1}):
                calls = {"truesum": partial(truesum.sum, x)}
                calls |= {"floor": partial(_plain_sum, x, threads), "numpy": x.sum} | torch_sum(x)
                if xsum and threads == 1:  # it reads only doubles, and is not charged for the copy
                    calls["xsum"] = partial(xsum_total, x.astype("float64", copy=False))
                targets = {"floor": limit if kind in ORDINARY else 3, "xsum": 1}
                yield Case(f"{dtype} {kind}", calls, targets, threads)


def size_cases(size: int) -> Iterator[Case]:
    for n in (10**power for power in range(3, 9) if 10**power <= size):
        x = make_data("normal", "float32", n)
        calls = {"truesum": partial(truesum.sum, x), "numpy": x.sum} | torch_sum(x)
        if n <= 10**6:
            calls["fsum"] = partial(math.fsum, x.tolist())
        for threads in sorted({1, truesum.get_num_threads()}):
            yield Case(f"float32 n={n:.0e}", calls, {"numpy": 1}, threads)


def half_cases(size: int) -> Iterator[Case]:
    for dtype in ("float16", "bfloat16") if torch else ():
        x = torch.from_numpy(make_data("normal", "float32", size // 2)).to(getattr(torch, dtype))
        for threads in sorted({1, truesum.get_num_threads()}):
            calls = {"truesum": partial(truesum.sum, x), "torch": x.sum}
            yield Case(f"{dtype} normal", calls, {"torch": 1}, threads)
    for kind in ("lognormal", "wide") if torch else ():
        values = make_data(kind, "float32", size // 2)
        x = torch.from_numpy(values).bfloat16()
        floor = partial(_plain_sum, values[: size // 4], 1)  # as many bytes
        calls = {"truesum": partial(truesum.sum, x), "floor": floor, "torch": x.sum}
        yield Case(f"bfloat16 {kind}", calls, {"floor": 3})


def axis_cases(size: int) -> Iterator[Case]:
    for dtype, limit in (("float32", 1), ("float64", 2)):
        flat = sized("normal", dtype, size)
        for length in (length for length in ROW_LENGTHS if length < flat.size):
            x = flat.reshape(-1, length)
            for axis, way in ((1, "rows"), (0, "columns")):
                calls = {"truesum": partial(truesum.sum, x, axis)}
                calls |= {"numpy": partial(x.sum, axis, "float64")} | torch_sum(x, axis)
                yield Case(f"{dtype} {way} {length}", calls, {"numpy": limit})


def operation_cases(size: int) -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        x = sized("normal", dtype, size)
        offsets = np.arange(0, x.size + 1, 32)
        peers = {
            "mean": (truesum.mean, np.mean, (x,)),
            "dot": (truesum.dot, partial(np.einsum, "i,i"), np.split(x, 2)),
            "norm": (truesum.norm, lambda a: np.sqrt(np.einsum("i,i", a, a)), (x,)),
            "nansum": (truesum.nansum, np.nansum, (x,)),
            "segments": (
                truesum.segment_sum,
                lambda a, o: np.add.reduceat(a, o[:-1]),
                (x, offsets),
            ),
        }
        for name, (ours, theirs, arguments) in peers.items():
            calls = {"truesum": partial(ours, *arguments), "numpy": partial(theirs, *arguments)}
            yield Case(f"{dtype} {name}", calls)
    for dtype in ("int8", "int32", "int64", "complex64"):
        x = sized("task", dtype, size)
        yield Case(f"{dtype} sum", {"truesum": partial(truesum.sum, x), "numpy": x.sum})


GROUPS = {
    "flat": flat_cases,
    "sizes": size_cases,
    "halves": half_cases,
    "axes": axis_cases,
    "ops": operation_cases,
}


def seconds_per_call(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def measure(case: Case, rounds: int) -> dict[str, float]:
    truesum.set_num_threads(case.threads)
    if torch:
        torch.set_num_threads(case.threads)
    best = {name: seconds_per_call(call, 1) for name, call in case.calls.items()}
    for turn in range(1, rounds):
        for name, call in case.calls.items():
            if turn == 1 or turn * best[name] < CASE_SECONDS:
                repeats = math.ceil(TURN_SECONDS / best[name])
                best[name] = min(best[name], seconds_per_call(call, repeats))
            if name == "torch" and case.threads > 1:
                time.sleep(0.02)  # its threads spin for a while after a call
    truesum.set_num_threads(0)
    return best


def report(group: str, case: Case, seconds: dict[str, float]) -> dict[str, Any]:
    ratios = {name: seconds["truesum"] / t for name, t in seconds.items() if name != "truesum"}
    targets = {name: limit for name, limit in case.targets.items() if name in ratios}
    missed = [name for name, limit in targets.items() if ratios[name] > limit]
    cells = [
        f"{name} {ratio:.2f}"
        + (
            f" ({'MISSES' if name in missed else 'meets'} {targets[name]})"
            if name in targets
            else ""
        )
        for name, ratio in ratios.items()
    ]
    ours = f"{seconds['truesum'] * 1e6:10.1f} us"
    print(f"{case.name:26}{case.threads:3} {ours}   {', '.join(cells)}", flush=True)
    row = {"group": group, "name": case.name, "threads": case.threads, "seconds": seconds}
    return row | {"ratios": ratios, "targets": targets, "missed": missed}


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--match", default="", help="only cases whose name holds this")
    parser.add_argument("--mib", type=int, default=256, help="the size of an array out of cache")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--json", type=Path, default=Path("build/cpu.json"))
    options = parser.parse_args()
    np.seterr(all="ignore")

    machine = {"processor": processor_name(), "truesum": truesum.info(), "numpy": np.__version__}
    machine |= {"torch": torch and torch.__version__, "mib": options.mib}
    print(f"{'case':22}threads    truesum      its time over each peer's (and the target)")
    rows = [
        report(group, case, measure(case, options.rounds))
        for group in options.groups
        for case in GROUPS[group](options.mib << 20)
        if options.match in case.name
    ]
    print(f"{sum(bool(row['missed']) for row in rows)} of {len(rows)} cases miss a target")
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"machine": machine, "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
