"""Sums a raw file of float32 of any size, in flat memory. Ctrl-C stops it.

python sum_file.py FILE
"""

import mmap
import os
import sys

import truesum

WINDOW_BYTES = 64 << 20


def add_file(path: str, total: truesum.Accumulator) -> None:
    """One truesum.sum of the whole mapping would do, but would leave every page mapped."""
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        for start in range(0, size, WINDOW_BYTES):
            length = min(WINDOW_BYTES, size - start)
            window = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
            total.add(memoryview(window).cast("f"))


def main() -> int:
    if len(sys.argv) != 2 or not os.path.isfile(sys.argv[1]) or os.path.getsize(sys.argv[1]) % 4:
        print("usage: sum_file.py FILE, which holds raw float32 values", file=sys.stderr)
        return 2
    total = truesum.Accumulator()
    try:
        print(f"summing {sys.argv[1]}", file=sys.stderr, flush=True)
        add_file(sys.argv[1], total)
    except KeyboardInterrupt:
        print(f"stopped after {total.count} values, whose sum is {total.sum()!r}", file=sys.stderr)
        return 130
    print(repr(total.sum()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
