"""--var and --std."""

import math
import random
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from command import FORMATS, nearest, npy, refusal, report, rows, run, value

SEVENTEEN = Context(prec=17, Emax=99999, Emin=-99999)


def variance(numbers, correction=0):
    """By the definition, which is not the formula that the command uses."""
    terms = [Fraction(number) for number in numbers]
    mean = sum(terms) / len(terms)
    return sum((term - mean) ** 2 for term in terms) / (len(terms) - correction)


def root(square):
    """The root if it is a short decimal, or else a number that rounds as it does."""
    scale = 10**1500
    floor = math.isqrt(square.numerator * scale**2 // square.denominator)
    return Fraction(2 * floor + (Fraction(floor, scale) ** 2 != square), 2 * scale)


def digits(exact):
    return SEVENTEEN.divide(Decimal(exact.numerator), Decimal(exact.denominator))


@pytest.mark.parametrize("seed", range(40))
def test_decimals(seed):
    rng = random.Random(seed)
    offset = rng.choice([0, 10**15, -(10**45)])
    size, reach = 10 ** rng.choice([1, 9, 19, 60]), rng.choice([0, 3, 150])
    cells = [
        f"{offset + rng.randint(-size, size)}e{rng.randint(-reach, reach)}"
        for _ in range(rng.randint(3, 30))
    ]
    correction = seed % 3
    exact = variance(cells, correction)
    for flag, want in (("--var", exact), ("--std", root(exact))):
        args = {"data": "\n".join(cells)}
        assert Decimal(value(flag, "--correction", correction, **args)) == digits(want)
        got = value(flag, "--correction", correction, "--hex", **args)
        assert float.fromhex(got) == nearest(want, "f64")
    got = value("--var", "--parse", "f64", data="\n".join(cells))
    assert float(got) == nearest(variance(map(float, cells)), "f64")


@pytest.mark.parametrize("scale", [-1070, -530, -140, -20, 0, 9, 120, 510, 1020])
@pytest.mark.parametrize("kind", FORMATS)
def test_floats(kind, scale):
    info = np.finfo(np.float32 if kind == "bf16" else FORMATS[kind])
    scale = min(max(scale, info.minexp - 4), info.maxexp - 4)
    x = np.ldexp(np.random.default_rng(abs(scale)).normal(3, 1, 50), scale).astype(FORMATS[kind])
    exact = variance(map(float, x), 1)
    for flag, want in (("--var", exact), ("--std", root(exact))):
        got = value(flag, "--correction", 1, "--hex", "--raw", kind, data=x.tobytes())
        assert float.fromhex(got) == nearest(want, kind)


def test_integers_over_many_chunks_and_threads(tmp_path):
    x = 2**62 + np.tile(np.int64([0, 1, 5]), 500_000)
    (tmp_path / "x").write_bytes(npy(x))
    assert float(value("--var", "--threads", 3, tmp_path / "x")) == 14 / 3


@pytest.mark.parametrize(
    "args, cells, want",
    [
        ("--var", "0.1 0.1 0.10", "0"),
        ("--std", "5", "0"),
        ("--var", "", "nan"),
        ("--var --correction 1", "5", "nan"),
        ("--std --correction 3", "1 2", "nan"),
        ("--var", "1 inf", "nan"),
        ("--std --skip-nan", "1 nan 3 NA", "1"),
        ("--std", "0 2.0000000000000001", "1"),
        ("--std", "0 2.0000000000000003", "1.0000000000000002"),
        ("--std", f"0 2.0000000000000001{'0' * 60}1", "1.0000000000000001"),
        ("--std", "0 1.99999999999999999", "1"),
        ("--std --dtype f32", "0 33554434", "16777216"),
        ("--std", "-1e9999 1e9999 1e-9999 0", "7.0710678118654752e+9998"),
        ("--var", "1e-9999 -1e-9999", "1e-19998"),
    ],
)
def test_edges(args, cells, want):
    assert value(*args.split(), data=cells.replace(" ", "\n")) == want


def test_the_total_is_the_spread_of_all_the_numbers(tmp_path):
    (tmp_path / "a").write_text("k,v\nx,1\nx,3\n")
    (tmp_path / "b").write_text("k,v\ny,5\nx,11\n")
    assert rows("--var", "a", "b", cwd=tmp_path) == [("a", "1"), ("b", "9"), ("total", "14")]
    got = rows("--var", "--correction", 1, "--by", "k", "a", "b", cwd=tmp_path)
    assert got == [("x", "28"), ("y", "nan"), ("total", "18.666666666666667")]
    got = report("--std", "a", cwd=tmp_path)
    assert (got["operation"], got["correction"], got["value"]) == ("std", 0, "1")


def test_what_has_no_variance():
    assert "complex" in refusal("--var", data=npy([1j]), status=2)
    saved = run("--save", "-", data=npy([1.0])).out.encode(errors="surrogateescape")
    assert "saved sum" in refusal("--std", data=saved, status=2)
