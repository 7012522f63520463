"""Times reductions over time of a Dask array beside Dask's own, and compares their peak memory.

The chunks have four steps each. They are views of an array in memory, so that reading them costs
nothing, and the figures are those of the reductions alone.
"""

import argparse
import functools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import dask.array as da
import numpy as np

import truesum

STEPS_PER_CHUNK = 4
SHAPES = [(96, 180, 360), (960, 180, 360), (60, 720, 1440)]


def cases(shape: tuple[int, ...]) -> Iterator[tuple[str, str, Any]]:
    """Each has its name, the name of the function in both libraries, and its data."""
    rng = np.random.default_rng(0)
    field = rng.standard_normal(shape, np.float32) * 20 + 280
    yield "float32", "mean", field
    yield "float32", "var", field
    yield "float32", "cumsum", field
    yield "float32 over 70 binades", "mean", field * np.exp(-np.abs(field - 280) / 2)
    yield "float64", "mean", field / np.float64(3)
    yield "float64", "var", field / np.float64(3)
    field[:, rng.random(shape[1:]) < 0.3] = np.nan
    yield "float32 with gaps", "mean", field
    yield "float32 with gaps", "nanmean", field


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compute(library: Any, function: str, lazy: Any, scheduler: str) -> Any:
    return getattr(library, function)(lazy, axis=0).compute(scheduler=scheduler)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", default="synchronous", choices=["synchronous", "threads"])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    truesum.set_num_threads(1)
    all_right = True
    print("| shape | data | function | ms | Dask's | ratio | peak MiB | Dask's | ratio |")
    for shape in SHAPES:
        for name, function, field in cases(shape):
            lazy = da.from_array(field, (STEPS_PER_CHUNK, -1, -1), name=False)
            calls = [
                functools.partial(compute, library, function, lazy, options.scheduler)
                for library in (truesum, da)
            ]
            is_right = calls[0]().tobytes() == getattr(truesum, function)(field, axis=0).tobytes()
            all_right &= is_right
            times = np.median([list(map(seconds, calls)) for _ in range(options.rounds)], 0) * 1e3
            peaks = np.array(list(map(peak_bytes, calls))) / 2**20
            figures = [f"{a:.1f} | {b:.1f} | {a / b:.2f}" for a, b in (times, peaks)]
            cells = [" x ".join(map(str, shape)), name, function, *figures]
            print(f"| {' | '.join(cells)} |{'' if is_right else ' WRONG'}", flush=True)
    return int(not all_right)


if __name__ == "__main__":
    raise SystemExit(main())
