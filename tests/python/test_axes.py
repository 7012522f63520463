"""Axes and segments, on every back end."""

import itertools

import numpy as np
import pytest

import truesum
from oracle import FLOATS, KINDS, assert_same_bits, exact_sum, expected_segments, make, rounded


def mixed_rows(rows, length, dtype):
    """Some rows are easy and some cancel, so that only some outputs need the slow way."""
    return np.stack([make(KINDS[i % len(KINDS)], length, dtype, seed=i) for i in range(rows)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("rows", "length"), [(300, 1), (300, 4), (150, 17), (70, 128), (33, 1025), (5, 40_001)]
)
def test_rows_and_columns(on, rows, length, dtype):
    x = mixed_rows(rows, length, dtype)
    for data, axis in ((x, 1), (np.ascontiguousarray(x.T), 0)):
        on.check("sum", data, axis=axis)
        on.check("norm", data, axis=axis)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "complex64"])
def test_every_set_of_axes(on, dtype):
    x = make("wide", 3 * 4 * 5 * 2, dtype).reshape(3, 4, 5, 2).transpose(2, 0, 3, 1)
    for count in range(5):
        for axes in itertools.combinations(range(4), count):
            on.check("sum", x, axis=axes)
            on.check("mean", x, axis=tuple(a - 4 for a in axes), keepdims=True)


def test_a_row_has_the_same_bits_in_any_batch(on):
    x = make("lognormal", 64 * 4096, "float32").reshape(64, 4096)
    whole = on.get(truesum.sum(on.put(x), 1))
    for size in (1, 2, 17):
        assert_same_bits(on.get(truesum.sum(on.put(x[:size]), 1)), whole[:size])


def test_a_long_column_does_not_stall(on):
    x, _ = on.put_strided(np.ones(2, np.float32), (2**24 + 2, 2), (0, 1), 0)
    assert on.get(truesum.sum(x, 0)).tolist() == [2**24 + 2] * 2


@pytest.mark.heavy
def test_more_than_2_to_the_32_elements_with_an_axis(on):
    if on.name.startswith("jax"):
        pytest.skip("JAX has no zero strides, so this would take 17 GB")
    row, repeats = make("normal", 2**16, "float32"), 2**15 + 1
    x, _ = on.put_strided(row, (2, repeats, len(row)), (0, 0, 1), 0)
    want = rounded(repeats * exact_sum(row), "float32")
    assert on.get(truesum.sum(x, (1, 2))).tolist() == [want, want]


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (1, 1)])
def test_empty_axes(on, shape):
    for op, axis in itertools.product(("sum", "mean", "norm"), (0, 1, None)):
        on.check(op, np.ones(shape, np.float32), axis=axis)


def test_zero_dimensions(on):
    x = np.array(2.5, np.float32)
    for op in ("sum", "mean", "norm"):
        on.check(op, x)
    assert on.get(truesum.sum(on.put(x), 0)) == 2.5


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dot_and_where_broadcast(on, dtype):
    x = make("wide", 6 * 7 * 40, dtype).reshape(6, 7, 40)
    weights = make("normal", 7, dtype).reshape(7, 1)
    where = make("normal", 40, "bool")
    for axis in (1, -1, (1, 2), (0, 1, 2)):
        on.check("dot", x, weights, axis=axis)
        on.check("dot", weights, x, axis=axis, where=where, keepdims=True)
        on.check("mean", x, axis=axis, where=where)


OFFSETS = {
    "even": list(range(0, 30_001, 300)),
    "skewed": [0, 0, 1, 3, 3, 29_000, 29_040, 30_000, 30_000],
    "inner": [17, 20, 9_000],
    "none": [5],
}


@pytest.mark.parametrize("dtype", [*FLOATS, "int16", "complex64"])
@pytest.mark.parametrize("layout", OFFSETS)
def test_segments(on, layout, dtype):
    x, offsets = make("cancel", 30_000, dtype), OFFSETS[layout]
    want = expected_segments(x, offsets)
    for given in (on.put(np.array(offsets, np.int32)), on.put(np.array(offsets)), offsets):
        assert_same_bits(on.get(truesum.segment_sum(on.put(x), given)), want)


def test_segments_of_rows(on):
    x = make("wide", 900 * 6, "float32").reshape(900, 2, 3)
    offsets = np.array([0, 1, 1, 850, 900])
    got = truesum.segment_sum(on.put(x), on.put(offsets), dtype="float64")
    assert_same_bits(on.get(got), expected_segments(x, offsets, "float64"))


@pytest.mark.parametrize("offsets", [[0, 5, 3], [-1, 2, 3], [0, 2, 2**40]])
def test_bad_offsets(on, offsets):
    x = on.put(np.ones(10, np.float32))
    with pytest.raises(ValueError, match="never decrease"):
        truesum.segment_sum(x, offsets)
    if on.on_gpu:
        assert np.isnan(on.get(truesum.segment_sum(x, on.put(np.array(offsets))))).all()
        counts = truesum.segment_sum(x > 0, on.put(np.array(offsets)), dtype="int32")
        assert on.get(counts).tolist() == [-(2**31)] * 2
    else:
        with pytest.raises(ValueError, match="never decrease"):
            truesum.segment_sum(x, on.put(np.array(offsets)))
