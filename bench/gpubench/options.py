"""The command line of bench/gpu.py."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"

SMALL, RANKED, LARGE = 4096, 52_428_800, 1 << 30
TASK_SIZES = [RANKED >> k for k in reversed(range(6))]
KINDS = ["task", "normal", "lognormal", "wide", "cancel"]
# host sees the library's first use of memory, and tuned changes what follows it.
GROUPS = ["host", "flat", "types", "axes", "ops", "segments", "accumulator", "geometry"]
GROUPS += ["tuned", "integer"]


def _among(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = known if text == "all" else text.split(",")
        if unknown := set(names) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(known)}")
        return [name for name in known if name in names]

    return parse


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _sizes(text: str) -> list[int]:
    return [_positive(size) for size in text.split(",")]


def parse(description: str | None, arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--groups", type=_among(GROUPS), default=GROUPS, help=f"of {','.join(GROUPS)} (all)")
    add("--kinds", type=_among(KINDS), default=KINDS, help=f"of {','.join(KINDS)} (all)")
    add("--sizes", type=_sizes, default=[SMALL, *TASK_SIZES, LARGE], help="of flat float32 sums")
    add("--match", default="", metavar="REGEX", help="only the cases whose 'group name' matches")
    add("--without", type=lambda text: text.split(","), default=[], help="candidates to leave out")
    add("--mib", type=_positive, default=256, help="the size of the other groups' arrays (256)")
    add("--rounds", type=_positive, default=15, help="timings behind each median (15)")
    add("--patience", type=_positive, default=60, help="seconds before a step counts as hung (60)")
    add("--peers", type=Path, default=BUILD / "libpeers.so", help="bench/peers.cu, compiled")
    add("--submission", type=Path, default=BUILD / "submission.py")
    add("--json", type=Path, default=BUILD / "gpu.json", help="where the results go")
    return parser.parse_args(arguments)
