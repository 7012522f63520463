"""Runs the truesum command, and rounds exact values as it should."""

import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np

from oracle import rounded

COMMAND = (
    os.environ.get("TRUESUM_COMMAND")
    or shutil.which("truesum", path=Path(sys.executable).parent)
    or "truesum"
)

FORMATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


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


def report(*args, **options):
    return json.loads(value("--json", *args, **options))


def rows(*args, **options):
    """The (name, value) of each row that is printed."""
    lines = value(*args, **options).split("\n")
    return [tuple(reversed(line.split("  ", 1))) for line in lines]


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def refusal(*args, status=1, **options):
    done = run(*args, **options)
    assert (done.status, done.out) == (status, ""), done
    return done.err


def nearest(exact, kind):
    """A Fraction, rounded to a float type with ties to even, as a Python float."""
    return rounded(exact, FORMATS[kind])


def exact_sum(numbers):
    return sum(map(Fraction, numbers), Fraction())
