"""Measures the truesum command: a cached .npy file, text, keys, start-up and memory.

Usage: python bench/command.py [--command PATH] [--folder DIR] [--npy-mib N] [--text-mib N]
                               [--key-rows N] [--only-keys]
"""

import argparse
import math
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
    print(
        f"\n| Cached {mib} MiB .npy | truesum | numpy.load(...).sum() | Ratio |\n|---|---|---|---|"
    )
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


def key_contenders(command: str) -> dict[str, list[str]]:
    """Each reads the table on standard input, and prints a line for each key."""
    every = {
        "truesum": [command, "-c", "amount", "--by", "key"],
        "datamash": ["datamash", "-t,", "--header-in", "--sort", "-g", "2", "sum", "3"],
        "Miller": ["mlr", "--icsv", "--onidx", "stats1", "-a", "sum", "-f", "amount", "-g", "key"],
    }
    return {name: line for name, line in every.items() if shutil.which(line[0])}


def sum_by_key(line: list[str], table: Path, out: Path) -> None:
    with table.open() as source, out.open("w") as sink:
        environment = {**os.environ, "LC_ALL": "C"}  # datamash sorts fastest so
        subprocess.run(line, stdin=source, stdout=sink, env=environment, check=True)


def totals_in(out: Path) -> dict[str, float]:
    """The key sorts after the number, whichever is printed first."""
    pairs = (sorted(line.replace(",", " ").split()) for line in out.read_text().splitlines())
    return {key: float(number) for number, key in pairs if key != "total"}


def measure_keys(command: str, path: Path, rows: int, rounds: int) -> None:
    contenders = key_contenders(command)
    outs = [path.with_name(name) for name in contenders]
    print(f"| --by on {rows:,} rows | {' | '.join(contenders)} |")
    print("|---" * (1 + len(contenders)) + "|")
    rng = np.random.default_rng(0)
    for count in (100, 10_000, 1_000_000):
        keys, prices = rng.integers(count, size=rows), rng.lognormal(3, 2, rows)
        with path.open("w") as table:
            table.write("id,key,amount\n")
            table.writelines(
                map("{},k{},{:.2f}\n".format, range(rows), keys.tolist(), prices.tolist())
            )
        pairs = zip(contenders.values(), outs, strict=True)
        times = best_times([partial(sum_by_key, line, path, out) for line, out in pairs], rounds)
        ours = totals_in(outs[0])
        for theirs in map(totals_in, outs[1:]):
            assert theirs.keys() == ours.keys()
            assert all(math.isclose(theirs[key], total) for key, total in ours.items())
        cells = [f"{times[0]:.2f} s", *(f"{t:.2f} s ({t / times[0]:.1f}x)" for t in times[1:])]
        print(f"| {len(ours):,} keys | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", default="truesum")
    parser.add_argument("--folder", help="where to write the temporary files")
    parser.add_argument("--npy-mib", type=int, default=1024)
    parser.add_argument("--text-mib", type=int, default=64)
    parser.add_argument("--key-rows", type=int, default=10_000_000)
    parser.add_argument("--only-keys", action="store_true", help="measure nothing but --by")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        array, table, tiny = (Path(folder, name) for name in ("x.npy", "x.csv", "tiny.txt"))
        measure_keys(args.command, table, args.key_rows, args.rounds)
        if args.only_keys:
            return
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
