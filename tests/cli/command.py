"""Runs the truesum command, and rounds exact values as it should."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

COMMAND = (
    os.environ.get("TRUESUM_COMMAND")
    or shutil.which("truesum", path=Path(sys.executable).parent)
    or "truesum"
)

# Significand bits, and the least normal exponent.
FORMATS = {"f16": (11, -14), "bf16": (8, -126), "f32": (24, -126), "f64": (53, -1022)}


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def run(*args, data=b"", **options):
    done = subprocess.run(
        [COMMAND, *map(str, args)],
        input=data.encode() if isinstance(data, str) else data,
        capture_output=True,
        timeout=120,
        **options,
    )
    out, err = (text.decode(errors="surrogateescape") for text in (done.stdout, done.stderr))
    return Outcome(done.returncode, out, err)


def value(*args, **options):
    done = run(*args, **options)
    assert done.status == 0, done.err
    return done.out.removesuffix("\n")


def refusal(*args, status=1, **options):
    done = run(*args, **options)
    assert (done.status, done.out) == (status, ""), done
    return done.err


def nearest(exact, kind):
    """A Fraction, rounded to a float type with ties to even, as a Python float."""
    if exact == 0:
        return 0.0
    precision, least = FORMATS[kind]
    size = abs(exact)
    top = size.numerator.bit_length() - size.denominator.bit_length()
    top -= Fraction(2) ** top > size
    unit = Fraction(2) ** (max(top, least) - precision + 1)
    rounded = round(size / unit) * unit
    result = float("inf") if rounded >= 2 ** (2 - least) else float(rounded)
    return -result if exact < 0 else result


def exact_sum(numbers):
    return sum(map(Fraction, numbers), Fraction())
