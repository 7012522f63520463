"""Prefix sums, each rounded on its own."""

import array
import math

import numpy as np
import pytest

import oracle
import truesum
from oracle import COMPLEXES, FLOATS, INTEGERS, KINDS, assert_same_bits, expected_prefixes, make


def check(on, x, axis=None, *, dtype=None, skip_nan=False):
    __tracebackhide__ = True
    got = truesum.cumsum(on.put(x), axis, dtype=dtype, skip_nan=skip_nan)
    dtype = dtype or oracle.default_type("cumsum", x.dtype.name, on.unsigned_sums)
    assert_same_bits(on.get(got), expected_prefixes(x, axis, dtype=dtype, skip_nan=skip_nan))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_data(on, kind, dtype):
    x = make(kind, 1200, dtype)
    check(on, x)
    check(on, x.reshape(30, 40), 0, dtype="complex64" if dtype in COMPLEXES else "float32")


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_scan_ends_at_the_sum(on, kind):
    x = make(kind, 3_000_000, "float32")
    prefixes = on.get(truesum.cumsum(on.put(x)))
    for end in (1, 65_537, 1_500_001, len(x)):
        assert_same_bits(prefixes[end - 1], oracle.expected("sum", x[:end]))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_every_prefix_of_lines_that_many_blocks_share(on, dtype):
    """Whole numbers, whose prefixes int64 holds exactly, and a cast rounds once."""
    rng = np.random.default_rng(0)
    shape = (2, 9_000_001 if on.on_gpu else 90_001)
    whole = rng.integers(-(2**22), 2**23, shape) << rng.integers(0, 17, shape)
    x, want = whole.astype(dtype), whole.cumsum(1).astype(dtype)
    assert_same_bits(on.get(truesum.cumsum(on.put(x), 1)), want)
    if dtype == "int64":
        return
    # Terms that come and go, and leave nothing certain: early in one line, and late in the other.
    large, larger = 2.0 ** np.array([90, 120] if dtype == "float32" else [500, 900])
    for line, at in enumerate([20_000, shape[1] - 20_000]):
        whole[line, at : at + 4] = 0
        x[line, at : at + 4] = larger, large, -large, -larger
        want[line] = whole[line].cumsum().astype(dtype)
        want[line, at : at + 3] = larger
    assert_same_bits(on.get(truesum.cumsum(on.put(x), 1)), want)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1500, 25_001), (3, 200_003), (150_000, 37)])
def test_every_prefix_of_many_lines(on, shape, dtype):
    """Along memory, from an odd address too, and across it. A few lines have nothing certain."""
    shape = shape if on.on_gpu else (min(shape[0], 40), shape[1])
    precision, _, limit = oracle.format_of(dtype)
    reach = 2 ** min(precision - 1, 40)
    whole = np.random.default_rng(0).integers(-reach // 8, reach // 8, shape)
    whole[::7, -9:-5] = 0
    x, want = whole.astype(dtype), whole.cumsum(1).astype(np.float64)
    if dtype != "float16":
        x[::7, -9:-5] = 2.0 ** (limit - 2) * np.array([1, 2.0**-60, -(2.0**-60), -1])
        want[::7, -9:-6] = 2.0 ** (limit - 2)
    with np.errstate(over="ignore"):
        want = want.astype(dtype)
    assert_same_bits(on.get(truesum.cumsum(on.put(x), 1)), want)
    assert_same_bits(on.get(truesum.cumsum(on.put(np.pad(x, [(0, 0), (1, 0)]))[:, 1:], 1)), want)
    assert_same_bits(on.get(truesum.cumsum(on.put(x.T.copy()), 0)), want.T)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_give_64_bits_that_wrap(on, dtype):
    x = make("wide", 60, dtype).reshape(6, 10)
    assert on.get(truesum.cumsum(on.put(x))).itemsize == 8
    for output in (None, "int16", "float32"):
        check(on, x, 0, dtype=output)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_axes_and_strides(on, axis):
    x = make("cancel", 240, "float64").reshape(4, 6, 10)
    for view in (x, x.transpose(2, 0, 1), x[::-1, :1, 1::3], x[:, :0]):
        check(on, view, axis)
    swapped = x.astype(">f8")[:, ::-1]
    assert_same_bits(truesum.cumsum(swapped, dim=axis), expected_prefixes(swapped, axis))


def test_a_single_number_gives_a_vector(on):
    for axis in (None, 0, -1):
        assert on.get(truesum.cumsum(on.put(np.array(3.0)), axis)).tolist() == [3]


def test_a_float16_total_does_not_stall(on):
    got = on.get(truesum.cumsum(on.put(np.ones(70_000, np.float16))))
    with np.errstate(over="ignore"):
        assert_same_bits(got, np.arange(1.0, 70_001).astype(np.float16))


@pytest.mark.parametrize("dtype", FLOATS)
def test_ties_overflows_and_specials(on, dtype):
    precision, least, limit = oracle.format_of(dtype)
    half, tiny, huge, inf = 2.0**-precision, 2.0**least, 1.5 * 2.0 ** (limit - 1), math.inf
    for values in (
        [1, half, tiny, -tiny, -tiny, tiny, 2 * half, -tiny],
        [huge, huge, -huge, 1, -huge, -1],
        [-0.0, -0.0, 1, -1],
        [1, inf, 1, -inf, 1],
        [math.nan, 1, -math.nan, 2],
    ):
        for skip_nan in (False, True):
            check(on, np.array(values, dtype), skip_nan=skip_nan)


def test_a_nan_in_either_part_skips_a_complex_number(on):
    z = np.array([1 + 2j, complex(5, math.nan), complex(math.nan, 7), 3j])
    for skip_nan in (False, True):
        check(on, z, skip_nan=skip_nan)


def test_out(on):
    if on.name.startswith("jax"):
        pytest.skip("JAX arrays are immutable")
    x = make("wide", 12, "float32").reshape(3, 4)
    out = on.put(np.zeros((4, 3))).T
    assert truesum.cumsum(on.put(x), 1, dtype="float64", out=out) is out
    want = expected_prefixes(x, 1, dtype="float64")
    assert_same_bits(on.get(out), want)
    with pytest.raises(ValueError, match=r"the result has shape \(12,\)"):
        truesum.cumsum(on.put(x), dtype="float64", out=out)
    with pytest.raises(TypeError, match="dtype chooses its type"):
        truesum.cumsum(on.put(x), 1, out=out)
    assert_same_bits(on.get(out), want)


def test_masked_elements_add_nothing():
    x = np.ma.masked_invalid([[1, math.nan], [math.inf, 4]])
    assert truesum.cumsum(x).tolist() == [1, 1, 1, 5]
    assert truesum.cumsum(x, 0).tolist() == [[1, 0], [1, 4]]


def test_a_buffer():
    assert truesum.cumsum(array.array("d", [1e30, 1, -1e30])).tolist() == [1e30, 1e30, 1]


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_iterable_gives_a_list_of_floats(dtype):
    x = make("cancel", 500, "float64")
    x[7] = math.nan
    got = truesum.cumsum(iter(x.tolist()), dtype=dtype, skip_nan=True)
    assert type(got) is list
    assert_same_bits(got, expected_prefixes(x, dtype=dtype, skip_nan=True).astype(np.float64))


def test_an_iterable_of_wide_ints_and_numpy_scalars():
    wide = 10**40
    assert truesum.cumsum([wide + 1, np.float16(0.5), -wide, True]) == [1e40, 1e40, 1.5, 2.5]
    assert truesum.cumsum([]) == []


def test_bad_arguments(on):
    x = on.put(np.ones((2, 3)))
    for error, message, options in [
        (TypeError, "one axis", {"axis": (0, 1)}),
        (TypeError, "axis must be", {"axis": 1.0}),
        (truesum.AxisError, "out of bounds", {"axis": 2}),
        (TypeError, "only one of them", {"axis": 0, "dim": 0}),
        (TypeError, "float type", {"dtype": "int64"}),
    ]:
        with pytest.raises(error, match=message):
            truesum.cumsum(x, **options)


@pytest.mark.gpu
@pytest.mark.heavy
@pytest.mark.parametrize("dtype", ["uint8", "bfloat16"])
def test_more_terms_than_32_bits_count(torch, dtype):
    ones = torch.ones(1, dtype=getattr(torch, dtype), device="cuda").expand(2**32 + 2**25)
    ends = torch.tensor([7, 2**31 + 2**23 + 1, 2**32 + 2**24, 2**32 + 2**24 + 1])
    got = truesum.cumsum(ones, dtype=dtype)[ends - 1].tolist()
    assert got == ([7, 1, 0, 1] if dtype == "uint8" else [7, 2**31 + 2**24, 2**32, 2**32 + 2**25])
