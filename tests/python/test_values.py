"""Whole-array results, for every operation and type, on every back end."""

import math

import numpy as np
import pytest

import truesum
from oracle import COMPLEXES, FLOATS, INTEGERS, KINDS, assert_same_bits, format_of, make

INF, NAN = math.inf, math.nan


def spread(values, length, dtype):
    """The values far apart, among negative zeros, so that they fall to different threads."""
    x = np.full(length, -0.0, dtype)
    x[np.linspace(0, length - 1, len(values), dtype=int)] = values
    return x


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_sums_of_every_length_and_output_type(on, kind, dtype):
    for n in (0, 1, 2, 31, 1025, 4096, 40_001):
        on.check("sum", make(kind, n, dtype, seed=n))
    x = make(kind, 3001, dtype)
    for output in FLOATS:
        on.check("sum", x, dtype=output)
        on.check("mean", x, dtype=output)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", ["task", "cancel"])
def test_a_long_sum(on, kind, dtype):
    on.check("sum", make(kind, 3_000_001 if on.on_gpu else 400_001, dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_alignment(on, dtype):
    base = make("wide", 20_011, dtype)
    for start in range(16 // base.itemsize + 1):
        for n in (3, 20_000):
            x, twin = on.put_strided(base, (n,), (1,), start)
            on.compare(truesum.sum(x), "sum", twin)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_products_and_squares(on, kind, dtype):
    for n in (0, 5, 30_001):
        x, y = make(kind, n, dtype, seed=1), make(kind, n, dtype, seed=2)
        on.check("dot", x, y)
        on.check("norm", x)
    on.check("dot", x, y, dtype="float64")
    on.check("norm", x, dtype="float32")


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_or_round_exactly(on, dtype):
    for n in (0, 7, 20_001):
        x, y = make("normal", n, dtype, seed=1), make("normal", n, dtype, seed=2)
        for op in ("sum", "nansum", "mean", "norm"):
            on.check(op, x)
        on.check("sum", x, dtype="float32")
        on.check("sum", x, dtype="int16")
        on.check("dot", x, y)
        on.check("dot", x, y, dtype="float64")


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("kind", ["normal", "cancel"])
def test_each_part_of_a_complex_number_is_exact(on, kind, dtype):
    for n in (0, 3, 20_001):
        x = make(kind, n, dtype)
        for output in COMPLEXES:
            on.check("sum", x, dtype=output)
            on.check("mean", x, dtype=output)


def edge_cases(dtype):
    precision, least, limit = format_of(dtype)
    tiny, half_ulp = 2.0**least, 2.0**-precision
    largest, half_top_ulp = math.ldexp(1 - half_ulp, limit), 2.0 ** (limit - precision - 1)
    return [
        ([1, half_ulp], 1),
        ([1 + 2 * half_ulp, half_ulp], 1 + 4 * half_ulp),
        ([1, half_ulp, tiny], 1 + 2 * half_ulp),
        ([1 + 2 * half_ulp, half_ulp, -tiny], 1 + 2 * half_ulp),
        ([2, -half_ulp, -tiny], 2 - 2 * half_ulp),
        ([largest, largest, -largest], largest),
        ([largest, half_top_ulp], INF),
        ([largest, half_top_ulp, -tiny], largest),
        ([largest, tiny, -largest, tiny], 2 * tiny),
        ([INF, -largest, -largest], INF),
    ]


@pytest.mark.parametrize("length", [6, 200_003])
@pytest.mark.parametrize("dtype", FLOATS)
def test_ties_overflow_and_special_values(on, dtype, length):
    cases = edge_cases(dtype)
    cases += [([-value for value in values], -want) for values, want in cases]
    cases += [([3, -3], 0.0), ([-0.0], 0.0), ([INF, -INF], NAN), ([1, -NAN], NAN), ([1, 2], 3)]
    for values, want in cases:
        got = truesum.sum(on.put(spread(values, length, dtype)))
        assert_same_bits(on.get(got), np.array(want, dtype))


@pytest.mark.parametrize("length", [4, 50_001])
@pytest.mark.parametrize(
    ("x", "y", "want"),
    [
        ([1e300, 1e300, 3], [1e300, -1e300, 1], 3),
        ([1, 2.0**-53, 1e-300], [1, 1, 1e-300], 1 + 2.0**-52),
        ([1e-300], [-1e-300], -0.0),
        ([1e200], [-1e200], -INF),
        ([0, 1], [INF, 1], NAN),
        ([-2, 1], [INF, 1], -INF),
    ],
)
def test_float64_products_beyond_a_doubles_range(on, x, y, want, length):
    x, y = (on.put(spread(values, length, "float64")) for values in (x, y))
    assert_same_bits(on.get(truesum.dot(x, y)), np.float64(want))


def test_nothing_is_rounded_through_a_double(on):
    x = on.put(np.array([1, 2.0**-24, 2.0**-60]))
    assert_same_bits(on.get(truesum.sum(x, dtype="float32")), np.float32(1 + 2.0**-23))


def test_a_mean_or_norm_does_not_overflow_or_underflow_on_the_way(on):
    assert on.get(truesum.mean(on.put(np.full(5, 1.7e308)))) == 1.7e308
    assert on.get(truesum.norm(on.put(np.array([3.0, 4.0]) * 2.0**1000))) == 5 * 2.0**1000
    assert on.get(truesum.norm(on.put(np.array([3.0, 4.0]) * 2.0**-1074))) == 5 * 2.0**-1074


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("n", [9, 30_001])
def test_nans_and_masks_leave_terms_out(on, dtype, n):
    x, y = make("wide", n, dtype), make("normal", n, dtype)
    x[::3] = NAN
    where = make("normal", n, "bool")
    for op in ("nansum", "nanmean", "sum"):
        on.check(op, x)
        on.check(op, x, where=where)
    for op in ("sum", "mean", "norm"):
        on.check(op, x, where=where & (x == x))
    on.check("dot", x, y, where=x == x)
    on.check("nanmean", x[::3])
    on.check("mean", y, where=np.zeros(n, bool))
