"""Variances, weighted means, the L1 norm, and products of two types or of complex numbers."""

import array
import itertools
import math

import numpy as np
import pytest

import truesum
from backends import need
from oracle import COMPLEXES, FLOATS, INTEGERS, KINDS, assert_same_bits, expected, format_of, make

SPREADS = ["var", "std", "nanvar", "nanstd"]
AXES = [None, 0, 1, -1, (2, 0), (), (0, 1, 2)]


def with_gaps(x, seed=0):
    x = x.copy()
    x[np.random.default_rng(seed).random(x.shape) < 0.3] = math.nan
    return x


# ---- Variance


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_variance_of_each_kind_of_data(on, kind, dtype):
    x = make(kind, 70_000, dtype)
    for op, correction in [("var", 0), ("std", 1)]:
        for output in (None, "float64", "float16"):
            on.check(op, x, correction=correction, dtype=output)
        for axis in (0, 1):
            on.check(op, x[:2100].reshape(30, 70), axis=axis, correction=correction)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_variance_of_integers_is_float64(on, dtype):
    x = make("wide", 600, dtype).reshape(6, 100)
    assert on.get(truesum.var(on.put(x), correction=0)).dtype == "float64"
    for op in SPREADS:
        on.check(op, x, correction=1)
        on.check(op, x, axis=1, correction=0, dtype="float32")


@pytest.mark.parametrize("op", SPREADS)
def test_a_variances_axes_where_and_keepdims(on, op):
    x = make("task", 60, "float32").reshape(3, 4, 5)
    x = with_gaps(x) if op.startswith("nan") else x
    for axis, correction in itertools.product(AXES, (0, 1, 3)):
        for options in ({}, {"keepdims": True, "where": make("normal", 20, "bool").reshape(4, 5)}):
            on.check(op, x, axis=axis, correction=correction, **options)


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_offset_changes_no_bit_of_a_variance(on, dtype):
    precision, _, limit = format_of(dtype)
    steps = np.random.default_rng(0).integers(0, 8, 5001).astype(np.float64)
    for op in ("var", "std"):
        want = expected(op, steps, correction=1, dtype=dtype)
        for offset in (2.0**precision - 8, -(2.0**precision)):
            x = on.put((steps + offset).astype(dtype))
            assert_same_bits(on.get(getattr(truesum, op)(x, ddof=1)), want)
        for constant in (0.1, -1.5 * 2.0 ** (limit - 1)):
            x = on.put(np.full(1001, constant, dtype))
            assert_same_bits(on.get(getattr(truesum, op)(x, ddof=1)), np.zeros((), dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_only_a_variances_own_size_can_overflow_or_underflow(on, dtype):
    _, least, limit = format_of(dtype)
    for size, variance in [(1.5 * 2.0 ** (limit - 1), math.inf), (2.0**least, 0)]:
        x = on.put(np.array([size, -size] * 3, dtype))
        assert on.get(truesum.std(x, correction=0)) == np.array(size, dtype)
        assert on.get(truesum.var(x, correction=0)) == variance


@pytest.mark.parametrize("output", FLOATS[:3])
def test_statistics_at_and_beside_a_tie(on, output):
    precision, _, _ = format_of(output)
    half = 2.0**-precision
    for tie, even in [(1 + half, 1), (1 + 3 * half, 1 + 4 * half)]:
        for step, want in [(-(2.0**-52), tie - half), (0, even), (2.0**-52, tie + half)]:
            pair = on.put(np.array([tie + step, -tie - step]))
            weights = on.put(np.array([2.0, -1.0]))
            results = [
                truesum.std(pair, correction=0, dtype=output),
                truesum.average(abs(pair), weights=weights, dtype=output),
                truesum.norm(pair / 2, ord=1, dtype=output),
            ]
            assert [float(on.get(result)) for result in results] == [want] * 3
    # The variance is 1 + 2^-p exactly, and then a very little more.
    terms = [1.0] * 4 + [2.0 ** -(precision // 2)] * (2 if precision % 2 else 4)
    for last, want in [(0, 1), (2.0**-500, 1 + 2 * half)]:
        x = np.array([*terms, last])
        x = on.put(np.concatenate([x, -x]))
        assert on.get(truesum.var(x, correction=len(x) - 8, dtype=output)) == want


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [2, 3, 5])
def test_short_statistics_of_few_bits_are_often_ties(on, dtype, length):
    """In half the outputs, the least number in place of a 0 breaks them."""
    precision, least, _ = format_of(dtype)
    rng = np.random.default_rng(length)
    for op, bits in [("var", precision // 2 + 2), ("std", precision), ("average", precision)]:
        x = rng.integers(2 ** (bits - 1), 2**bits, (length, 400)) * 2.0**-bits
        x[0] = rng.choice([0, 0, 2.0**least, -(2.0**least)], 400)
        x = x.astype(dtype)
        for terms, axis in (x, 0), (x.T.copy(), 1):
            if op != "average":
                on.check(op, terms, axis=axis, correction=1)
                continue
            for first in 0, 1, 2.0**least:
                weights = np.array([first, *[1] * (length - 1)], dtype)
                on.check(op, terms, np.expand_dims(weights, 1 - axis), axis=axis)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("weights_type", ["float32", "float64", "bool"])
def test_a_weighted_mean_of_a_region_with_gaps(on, dtype, weights_type):
    field = make("normal", 6 * 9 * 52, dtype).reshape(6, 9, 52)
    for shape, axis in [((9, 1), (1, 2)), ((9, 52), (1, 2)), ((6, 1, 1), 0)]:
        weights = make("lognormal", math.prod(shape), weights_type).reshape(shape)
        for skip_nan in False, True:
            x = with_gaps(field) if skip_nan else field
            w = with_gaps(weights, 1) if skip_nan and weights_type != "bool" else weights
            for start in 0, 1:
                cut = (..., slice(start, None))
                w_cut = cut if shape[-1] > 1 else ...
                got = truesum.average(on.put(x)[cut], axis, on.put(w)[w_cut], skip_nan=skip_nan)
                want = expected("average", x[cut], w[w_cut], axis=axis, skip_nan=skip_nan)
                assert_same_bits(on.get(got), want)


def test_a_variance_that_has_no_value(on):
    for values, correction in [([], 0), ([5], 1), ([1, 2], 2), ([1, 2], 3), ([1, 2], 2**70)]:
        on.check("var", np.array(values, np.float32), correction=correction)
    for special, op in itertools.product([math.nan, math.inf, -math.inf], SPREADS):
        on.check(op, np.array([[1, special, 3], [1, 2, 4]]), axis=1, correction=0)
    on.check("std", np.ones((0, 3)), axis=1, correction=0)
    on.check("std", np.array(3.0), correction=0)


def test_the_correction():
    x = np.array([1.0, 3.0])
    assert truesum.var(x) == truesum.var(x, ddof=0) == 1
    for one in (1, 1.0, np.int8(1), np.float64(1)):
        assert truesum.var(x, correction=one) == truesum.nanvar(x, ddof=one) == 2
    for error, message, options in [
        (TypeError, "only one of them", {"correction": 1, "ddof": 1}),
        (ValueError, "must not be negative", {"ddof": -1}),
        (ValueError, "whole number", {"correction": 1.5}),
        (ValueError, "whole number", {"correction": math.nan}),
        (TypeError, "must be an int, not bool", {"correction": True}),
        (TypeError, "integer", {"correction": np.array(1.5)}),
        (TypeError, "must be an int, not str", {"correction": "1"}),
    ]:
        with pytest.raises(error, match=message):
            truesum.std(x, **options)


@pytest.mark.heavy
@pytest.mark.parametrize("op", SPREADS)
def test_a_tensor_must_be_given_a_correction(op):
    with pytest.raises(TypeError, match="correction=1 for PyTorch's"):
        getattr(truesum, op)(need("torch").ones(3))


# ---- Weighted means and products


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_weighted_mean_of_each_kind_of_data(on, kind, dtype):
    x = make(kind, 40_000, dtype)
    for weights in (make(kind, len(x), dtype, 1), abs(make("lognormal", len(x), "float64"))):
        on.check("average", x, weights)
        for axis in (0, 1):
            on.check("average", *(a[:1200].reshape(30, 40) for a in (x, weights)), axis=axis)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS + COMPLEXES)
def test_every_pair_of_types(on, dtype):
    x = make("wide", 150, dtype).reshape(3, 50)
    for other in FLOATS + INTEGERS + COMPLEXES:
        y = make("normal", 50, other, 1)
        on.check("dot", x, y, axis=1)
        if other not in COMPLEXES:
            on.check("average", x, y, axis=1)


@pytest.mark.parametrize(
    ("x", "y", "of_dot", "of_average"),
    [
        ("float32", "float64", "float64", "float64"),
        ("float16", "bfloat16", "float32", "float32"),
        ("int64", "float16", "float16", "float16"),
        ("float32", "bool", "float32", "float32"),
        ("uint8", "int8", "int64", "float64"),
        ("uint8", "bool", "uint64", "float64"),
        ("complex64", "float64", "complex128", "complex128"),
    ],
)
def test_the_result_of_two_types(x, y, of_dot, of_average):
    x, y = np.ones(2, x), np.ones(2, y)
    assert truesum.dot(x, y).dtype == truesum.dot(y, x).dtype == of_dot
    assert truesum.average(x, weights=y).dtype == of_average


def test_weights_broadcast_or_lie_along_the_axis(on):
    x, where = make("task", 64, "float32").reshape(4, 4, 4), make("normal", 4, "bool")
    weights = make("normal", 64, "float64").reshape(4, 4, 4)
    for axis in AXES:
        for w in (weights, weights[0], weights[:, :1, :1], weights[0, 0, 0, ...]):
            on.check("average", x, w, axis=axis)
            on.check("average", x, w, axis=axis, where=where, keepdims=True)
    vector = weights[0, 0]
    for axis, shape in [
        (0, (4, 1, 1)),
        (-2, (4, 1)),
        ((1,), (4, 1)),
        (2, 4),
        ((0, 1), 4),
        (None, 4),
    ]:
        for w in (on.put(vector), vector.tolist(), *([] if on.on_gpu else [vector])):
            got = truesum.average(on.put(x), axis, w, where=on.put(where))
            on.compare(got, "average", x, vector.reshape(shape), axis=axis, where=where)


def test_a_term_that_is_left_out_takes_its_weight_with_it(on):
    x, y = (with_gaps(make("normal", 60, t, i), i).reshape(6, 10) for i, t in enumerate(FLOATS[2:]))
    for op, axis, skip_nan in itertools.product(("average", "dot"), (0, 1, (0, 1)), (False, True)):
        on.check(op, x, y, axis=axis, skip_nan=skip_nan)
        on.check(op, x, y[:1], axis=axis, skip_nan=skip_nan, where=x > -1)


def test_dot_skips_nans_on_every_device(on):
    x, y = (with_gaps(make("wide", 5000, "float32", seed), seed) for seed in (1, 2))
    on.check("dot", x, y, skip_nan=True)


def test_a_weighted_mean_at_its_edges(on):
    most, inf = np.finfo(np.float64).max, math.inf
    for x, weights, want in [
        ([most, most], [most, most], most),
        ([5e-324, 5e-324], [5e-324, 5e-324], 5e-324),
        ([1, 2, 4], [1e300, 1, -1e300], -3e300),
        ([1, 1], [-1, -2], 1),
        ([0, 0], [-1, -2], 0),
        ([inf, 1], [1, -2], -inf),
        ([1, 2], [1, -1], math.nan),
        ([inf, 2], [0, 1], math.nan),
        ([1, 2], [inf, 1], math.nan),
        ([], [], math.nan),
    ]:
        x, weights = np.array(x, np.float64), np.array(weights, np.float64)
        assert expected("average", x, weights) == pytest.approx(want, nan_ok=True)
        on.check("average", x, weights)


def test_without_weights_it_is_the_mean(on):
    x = with_gaps(make("cancel", 60, "float32")).reshape(6, 10)
    for weights in (None, 3, -0.1, 10**400):
        got = truesum.average(on.put(x), 1, weights, skip_nan=True)
        on.compare(got, "nanmean", x, axis=1)


def test_weights_as_python_numbers(on):
    x = make("normal", 6, "float32").reshape(2, 3)
    for weights, array_of_them in [
        ([0.1, 2, np.float32(0.1)], np.array([0.1, 2, np.float32(0.1)], np.float64)),
        ((2**62 + 1, -(2**62), True), np.array([2**62 + 1, -(2**62), 1])),
        ([2**70, 1, 0], np.array([2.0**70, 1, 0])),
        (range(3), np.arange(3)),
        ([[1], [2]], np.array([[1], [2]])),
        *[(nothing, np.array(0)) for nothing in (0, 0.0, math.inf, math.nan)],
    ]:
        got = truesum.average(on.put(x), weights=weights)
        on.compare(got, "average", x, array_of_them)


# ---- Norms and complex numbers


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_the_l1_norm(on, dtype):
    for kind in KINDS if dtype in FLOATS else KINDS[:1]:
        on.check("norm", make(kind, 20_000, dtype), ord=1)
    x = make("wide", 60, dtype).reshape(3, 4, 5)
    for axis in AXES:
        on.check("norm", x, ord=1, axis=axis, dtype="float32", where=make("normal", 5, "bool"))


def test_the_l1_norm_of_extremes(on):
    for x in (
        np.array([-(2**63), -1]),
        np.int8([-128]),
        np.array([math.inf, -math.inf]),
        np.ones(0),
    ):
        on.check("norm", x, ord=1)
    on.check("norm", np.array([1, -math.nan]), ord=1.0)


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("kind", KINDS)
def test_complex_norms_and_products(on, kind, dtype):
    x, y = (make(kind, 6000, dtype, seed).reshape(4, 1500) for seed in (0, 1))
    for axis in (1, (0, 1)):
        on.check("norm", x, axis=axis)
        on.check("dot", x, y, axis=axis)
    on.check("norm", x[:, :9], axis=0, dtype="float16", where=x[0, :9].real > 0)
    on.check("dot", x[:, :9], y[0, :9], axis=0, dtype="complex64", where=x[:, :9].real > 0)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_nan_in_either_part_skips_a_complex_number(on, dtype):
    x, y = (make("normal", 60, dtype, seed).reshape(6, 10) for seed in (0, 1))
    x, y = (with_gaps(z.view(z.real.dtype), seed).view(dtype) for seed, z in enumerate((x, y)))
    for axis in (0, 1, (0, 1)):
        on.check("nansum", x, axis=axis)
        on.check("nanmean", x, axis=axis)
        on.check("dot", x, y, axis=axis, skip_nan=True)
        on.check("average", x, y.real, axis=axis, skip_nan=True)


# ---- What all of them share


def calls(x, weights):
    """Each new reduction: its name, its operands and its options."""
    return [
        ("nanvar", [x], {"correction": 1}),
        ("std", [x], {"correction": 0}),
        ("norm", [x], {"ord": 1}),
        ("dot", [x, weights], {}),
        ("average", [x, weights], {}),
    ]


def call(op, x, y=None, **options):
    if op == "average":
        return truesum.average(x, weights=y, **options)
    return getattr(truesum, op)(*([x] if y is None else [x, y]), **options)


def test_out_and_pytorchs_names(on):
    if on.name.startswith("jax"):
        pytest.skip("JAX arrays are immutable")
    x, weights = make("task", 12, "float32").reshape(3, 4), make("normal", 4, "float64")
    for op, operands, options in calls(x, weights):
        out = on.put(np.zeros((3, 2)))[:, :1]
        placed = map(on.put, operands)
        assert call(op, *placed, dim=1, keepdim=True, dtype="float64", out=out, **options) is out
        on.compare(out, op, *operands, axis=1, keepdims=True, dtype="float64", **options)


def test_any_strides_and_byte_order():
    x = make("cancel", 4000, "float32").astype(">f4").reshape(40, 100)[::-2, 1::3].T
    weights = np.broadcast_to(make("normal", 40, "int16").astype(">i2")[::-2], x.shape)
    for op, operands, options in calls(x, weights):
        for axis in (0, 1, (0, 1)):
            want = expected(op, *operands, axis=axis, **options)
            assert_same_bits(call(op, *operands, axis=axis, **options), want)


@pytest.mark.parametrize("shape", [(7, 7), (600, 600)])
def test_masked_arrays(shape):
    n = shape[0]
    x, weights = make("task", n * n, "float32").reshape(shape), make("task", n, "float64")
    hidden, where = make("normal", n * n, "bool").reshape(shape), make("normal", n, "bool", 1)
    masked, gaps = np.ma.array(x, mask=hidden), make("normal", n, "bool", 2)
    for op, (_, *y), options in calls(x, weights):
        for chosen in (True, where):
            want = expected(op, x, *y, axis=(0, 1), where=~hidden & chosen, **options)
            assert_same_bits(call(op, masked, *y, axis=(0, 1), where=chosen, **options), want)
    for data, shown in [(x, True), (masked, ~hidden)]:
        for w, kept in [(weights, True), (np.ma.array(weights, mask=gaps), ~gaps[:, None])]:
            for chosen in (True, where):
                want = expected("average", x, weights[:, None], axis=0, where=shown & kept & chosen)
                assert_same_bits(truesum.average(data, 0, w, where=chosen), want)


def test_buffers():
    x, weights = array.array("f", [1, 2, 6]), array.array("b", [3, 0, 1])
    assert (truesum.var(x, ddof=1), truesum.norm(x, ord=1), truesum.dot(x, weights)) == (7, 9, 9)
    assert truesum.average(x, weights=weights) == truesum.average(x, weights=[3, 0, 1]) == 2.25
    table = memoryview(np.arange(9.0).reshape(3, 3))
    assert truesum.average(table, 0, weights).tolist() == [1.5, 2.5, 3.5]


@pytest.mark.heavy
def test_the_labels_of_weights_are_compared_along_the_axis():
    pandas = need("pandas")
    table = pandas.DataFrame([[1.0, 2], [5, 10]], index=["a", "b"], columns=["c", "d"])
    assert truesum.average(table, 0, pandas.Series({"a": 3, "b": 1})).tolist() == [2, 4]
    for axis, weights in [(0, {"b": 1, "a": 3}), (1, {"a": 3, "b": 1})]:
        with pytest.raises(ValueError, match="x and weights have different labels"):
            truesum.average(table, axis, pandas.Series(weights))


@pytest.mark.parametrize("kind", KINDS)
def test_iterables_are_read_once(kind):
    x, weights = with_gaps(make(kind, 9000, "float64")), make(kind, 9000, "float64", 1)
    for values, dtype in itertools.product((x, np.nan_to_num(x)), ("float64", "float32")):
        skipping = [(op, [values, weights], {"skip_nan": True}) for op in ("dot", "average")]
        for op, operands, options in calls(values, weights) + skipping:
            got = call(op, *[iter(a.tolist()) for a in operands], dtype=dtype, **options)
            assert type(got) is float
            assert_same_bits(got, np.float64(expected(op, *operands, dtype=dtype, **options)))


def test_iterables_of_wide_ints_and_numpy_scalars():
    wide = 10**200
    assert truesum.var([wide + 1, wide + 2, wide + 6], ddof=1) == 7
    assert truesum.std([np.float16(1), np.int8(3)]) == 1
    assert truesum.average([wide + 4, wide], weights=[wide + 1, -wide]) == 5e200
    assert truesum.average([1, 4], weights=np.array([2, 1])) == 2
    assert truesum.average([1, 4], weights=np.float32(3)) == 2.5
    assert truesum.norm([-(2**60) - 129, 127], ord=1) == 2**60 + 256
    assert math.isnan(truesum.average([1, 4], weights=0)) and math.isnan(truesum.var([]))
    with pytest.raises(ValueError, match="x and weights have different lengths"):
        truesum.average([1, 2], weights=[1])


def test_arguments_that_do_not_go_together(on):
    table, row, z = map(on.put, (np.ones((2, 3)), np.ones(3), np.ones(3, np.complex64)))
    for error, message, bad_call in [
        (ValueError, "3 weights, but x has length 2", lambda: truesum.average(table, 0, row)),
        (ValueError, "must broadcast to x", lambda: truesum.average(row, 0, table)),
        (ValueError, "must broadcast to x", lambda: truesum.average(table[:1], None, table)),
        (ValueError, "2 weights, but x has length 1", lambda: truesum.average(row[:1], 0, row[:2])),
        (ValueError, "would round", lambda: truesum.average(row, 0, [0.5, 1, 2**53 + 1])),
        (TypeError, "floats and ints, not str", lambda: truesum.average(row, 0, ["1", "2", "3"])),
        (TypeError, "weights", lambda: truesum.average(row, 0, z)),
        (truesum.AxisError, "out of bounds", lambda: truesum.average(table, 2, row)),
        (TypeError, "complex64", lambda: truesum.var(z, correction=0)),
        (TypeError, "complex64", lambda: truesum.norm(z, ord=1)),
        (TypeError, "complex", lambda: truesum.norm(z, dtype="complex64")),
        (TypeError, "complex", lambda: truesum.dot(row, z, dtype="float64")),
        (TypeError, "float type", lambda: truesum.std(row > 0, correction=0, dtype="int64")),
        (TypeError, "float type", lambda: truesum.dot(row > 0, row, dtype="int64")),
        (ValueError, "ord must be 1 or 2, not inf", lambda: truesum.norm(row, ord=math.inf)),
    ]:
        with pytest.raises(error, match=message):
            bad_call()
