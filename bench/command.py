"""Measures the truesum command: a cached .npy file, text, start-up and memory.

Usage: python bench/command.py [--command PATH] [--folder DIR] [--npy-mib N] [--text-mib N]
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

MIB = 1 << 20


def run(*command: object) -> None:
    # awk is at its fastest in the C locale.
    subprocess.run(
        list(map(str, command)),
        stdout=subprocess.DEVNULL,
        env={**os.environ, "LC_ALL": "C"},
        check=True,
    )


def best_times(contenders: list[Callable[[], object]], rounds: int) -> list[float]:
    """The least time of each, in seconds. They take turns, so that noise hits all alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for i, contender in enumerate(contenders):
            start = time.perf_counter()
            contender()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def peak_mib(command: str, *args: object) -> tuple[float, float]:
    """The most heap, and the most of all resident memory, that was seen."""
    peaks = {"RssAnon": 0, "VmHWM": 0}
    with subprocess.Popen([command, *map(str, args)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                key, _, size = line.partition(":")
                if key in peaks:
                    peaks[key] = max(peaks[key], int(size.split()[0]))
            time.sleep(0.001)
    return peaks["RssAnon"] / 1024, peaks["VmHWM"] / 1024


def measure_npy(command: str, path: Path, mib: int, rounds: int) -> None:
    print(f"| Cached {mib} MiB .npy | truesum | numpy.load(...).sum() | Ratio |\n|---|---|---|---|")
    for dtype in (np.float32, np.float64):
        count = mib * MIB // np.dtype(dtype).itemsize
        np.save(path, np.random.default_rng(0).standard_normal(count, dtype))
        # NumPy is timed in this process, so it pays for no start-up; truesum does.
        ours, theirs = best_times(
            [partial(run, command, path), lambda: np.load(path).sum()], rounds
        )
        times = f"{ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms"
        print(f"| {dtype.__name__} | {times} | {theirs / ours:.1f}x |")


def text_samples() -> Iterator[tuple[str, list[str], int]]:
    """A name, some lines, and the column to sum."""
    rng = np.random.default_rng(0)
    count = 200_000
    prices = [f"{x:.2f}" for x in rng.lognormal(3, 2, count)]
    yield "integers", [str(i) for i in range(10**6, 10**6 + count)], 1
    yield "prices", prices, 1
    yield "17-digit floats", [repr(x) for x in rng.standard_normal(count).tolist()], 1
    rows = [f"{i},2024-05-{i % 28 + 1:02},item {i % 977},{x},paid" for i, x in enumerate(prices)]
    euros = [f'{i},"{float(x) * 100:,.2f} €",paid' for i, x in enumerate(prices)]
    yield 'CSV of "1,234.50 €", which awk misreads', euros, 2
    yield "CSV, column 4 of 25", [row + ",some text,12.5" * 10 for row in rows], 4
    yield "CSV, column 4 of 5", rows, 4


def measure_text(command: str, path: Path, mib: int, rounds: int) -> None:
    awks = [name for name in ("mawk", "gawk") if shutil.which(name)] or ["awk"]
    print(f"\n| {mib} MiB of text | truesum | --parse f64 | {' | '.join(awks)} |")
    print("|---" * (3 + len(awks)) + "|")
    for name, lines, column in text_samples():
        block = "".join(f"{line}\n" for line in lines).encode()
        size = path.write_bytes(block * max(1, mib * MIB // len(block)))
        ours = partial(run, command, "-c", column, path)
        program = f"{{ s += ${column} }} END {{ print s }}"
        rivals = [partial(run, awk, "-F,", program, path) for awk in awks]
        times = best_times([ours, partial(ours, "--parse", "f64"), *rivals], rounds)
        cells = [f"{size / t / 1e6:.0f} MB/s" for t in times]
        cells[2:] = [
            f"{c} ({t / times[0]:.1f}x)" for c, t in zip(cells[2:], times[2:], strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", default="truesum")
    parser.add_argument("--folder", help="where to write the temporary files")
    parser.add_argument("--npy-mib", type=int, default=1024)
    parser.add_argument("--text-mib", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        array, table, tiny = (Path(folder, name) for name in ("x.npy", "x.csv", "tiny.txt"))
        measure_npy(args.command, array, args.npy_mib, args.rounds)
        measure_text(args.command, table, args.text_mib, args.rounds)
        tiny.write_text("0.70\n0.79\n")
        (start_up,) = best_times([partial(run, args.command, tiny)], 20 * args.rounds)
        print(f"\nA whole run on two numbers: {start_up * 1e3:.2f} ms")
        for name, arguments in ((".npy", [array]), ("CSV", ["-c", 4, table])):
            heap, resident = peak_mib(args.command, *arguments)
            print(f"Memory on the {name} file: {heap:.1f} MiB heap, {resident:.1f} MiB resident")


if __name__ == "__main__":
    main()
