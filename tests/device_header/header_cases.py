"""What the tests of truesum_device.cuh share."""

import functools
import itertools
import math
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from oracle import KINDS, exact_sum, expected, format_of, make

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
INCLUDE = ROOT / "include"
CELL_BYTES = {"float16": 40, "bfloat16": 152, "float32": 264, "float64": 552}
# As docs/format.md gives them.
ACC_WORDS, ACC_DIGITS, ACC_UNIT = 144, 136, Fraction(2) ** -2166

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def edges(dtype):
    """Short lists of terms: ties, subnormals, overflows, zeros, NaNs and infinities."""
    precision, least, _ = format_of(dtype)
    most, tiny, half = float(ml_dtypes.finfo(dtype).max), 2.0**least, 2.0**-precision
    past = 2.0 ** (math.frexp(most)[1] - precision - 1)  # halfway from the largest to infinity
    lists = [
        *([1 + odd * 2 * half, half, nudge] for odd in (0, 1) for nudge in (-tiny, 0, tiny)),
        *([most, past, nudge] for nudge in (-tiny, 0, tiny)),
        [2 - 2 * half, half],
        [tiny],
        [tiny] * 7,
        [2.0 ** (least + precision - 1), -tiny],
        [most, most],
        [most, most, most, -most, -most],
        [most, 1, tiny, -most, -1],
        [most, most, 1, tiny, -most, -most, -1, -tiny],
        [0.0],
        [1, -1],
        [math.inf, 1, -most, -most],
        [most, 1, tiny, math.inf],
        [math.inf, math.inf],
        [math.inf, -math.inf],
        [math.nan, 1],
        [math.inf, math.nan],
    ]
    return [sign * np.array(terms) for terms in lists for sign in (1, -1)]


def _any_bits(rng, n, dtype):
    """Finite values of every exponent, then all but one or two of them negated."""
    x = np.frombuffer(rng.bytes(n // 2 * np.dtype(dtype).itemsize), dtype)
    with np.errstate(invalid="ignore"):
        x = np.where(np.isfinite(x), x, np.zeros((), dtype))
    return rng.permutation(np.concatenate([x, -x[rng.integers(1, 3) :], np.zeros(3, dtype)])[:n])


@functools.cache
def table(dtype, n):
    """Rows of n terms, of every kind. n is at least 8."""
    rng = np.random.default_rng(n)
    rows = [make(kind, n, dtype, seed) for kind in KINDS for seed in range(3)]
    rows += [make("normal", n, dtype, seed) ** 2 for seed in range(3)]
    rows += [_any_bits(rng, n, dtype) for _ in range(8)]
    for terms, is_spread in itertools.product(edges(dtype), (False, True)):
        row = np.concatenate([terms, np.full(n - len(terms), -0.0)])
        rows.append(rng.permutation(row) if is_spread else row)
    return np.stack([row.astype(dtype) for row in rows])


def sums(rows):
    return expected("sum", rows, axis=-1)


def check_accumulator(words, x):
    """Its words, which need not be normalised, hold the terms x."""
    count, squares, nan, plus, minus, *reserved = words[ACC_DIGITS:].tolist()
    assert (count, squares, any(reserved)) == (x.size, 0, False)
    x = x.astype(np.float64)
    with np.errstate(invalid="ignore"):
        want = x[~np.isfinite(x)].sum()
    got = sum(v for v, n in [(math.nan, nan), (math.inf, plus), (-math.inf, minus)] if n)
    assert got == want or (math.isnan(got) and math.isnan(want))
    if np.isfinite(x).all():
        assert accumulated(words) == exact_sum(x)


def accumulated(words):
    return sum(word << 32 * i for i, word in enumerate(words[:ACC_DIGITS].tolist())) * ACC_UNIT


def heaviest(dtype):
    """Values that move a cell's words the furthest: all ones, at each place within a digit."""
    most = float(ml_dtypes.finfo(dtype).max)
    ones = [most / 2**shift for shift in range(30)] + [(2 - 2.0**-52 * 2**k) for k in (0, 29)]
    powers = [2.0**exponent for exponent in range(-22, 12)]
    return np.array([sign * value for value in ones + powers for sign in (1, -1)]).astype(dtype)
