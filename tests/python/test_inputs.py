"""The kinds of object that can be summed on the host, and what each gives back."""

import array
import ctypes
import math
import sys
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import truesum
from oracle import COMPLEXES, FLOATS, INTEGERS, assert_same_bits, expected, make
from truesum._routes import masks


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS + COMPLEXES)
def test_swapped_unaligned_and_read_only_fields(dtype):
    x = make("wide", 3 * 700, dtype).reshape(3, 700)
    swapped = x.byteswap().view(x.dtype.newbyteorder())
    records = np.zeros(x.shape, [("tag", "u1"), ("plain", x.dtype), ("swapped", swapped.dtype)])
    records["plain"] = x
    records["swapped"].view(x.dtype)[...] = swapped.view(x.dtype)
    records.flags.writeable = False
    for view in (swapped, records["plain"], records["swapped"]):
        assert_same_bits(truesum.sum(view), expected("sum", x))
        assert_same_bits(truesum.mean(view[::-1], 1), expected("mean", x[::-1], axis=1))
        if dtype not in COMPLEXES:
            assert_same_bits(truesum.dot(view[0], x[1]), expected("dot", x[0], x[1]))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES + ["int64"])
def test_a_whole_sum_is_a_numpy_scalar(dtype):
    for x in (np.ones(3, dtype), np.ones(3, dtype)[0]):
        result = truesum.sum(x)
        assert type(result) is np.dtype(dtype).type
        assert result == x.size


def test_a_masked_arrays_mask_counts():
    x, y = make("wide", 40, "float64").reshape(5, 8), make("normal", 8, "float64")
    hidden, where = make("normal", 40, "bool").reshape(5, 8), make("task", 8, "bool")
    masked = np.ma.array(x, mask=hidden)
    assert_same_bits(truesum.mean(masked, 0), expected("mean", x, axis=0, where=~hidden))
    assert_same_bits(truesum.sum(masked, where=where), expected("sum", x, where=~hidden & where))
    got = truesum.dot(masked, np.ma.array(y, mask=where), axis=1)
    assert_same_bits(got, expected("dot", x, y, axis=1, where=~hidden & ~where))
    got = truesum.segment_sum(masked, [0, 2, 5])
    assert_same_bits(got, oracle.expected_segments(masked.filled(0), [0, 2, 5]))
    assert_same_bits(truesum.sum(np.ma.array(x)), expected("sum", x))
    assert truesum.Accumulator().add([masked, y]).count == (~hidden).sum() + 8


def test_masks_of_no_dimensions():
    x = np.array([1.0, 2.0, 4.0])
    for value, is_hidden, want in [(True, False, 7), (False, False, 0), (True, True, 0)]:
        where = np.ma.array(value, mask=is_hidden)
        assert truesum.sum(x, where=where) == want
        assert truesum.dot(np.ma.array(x, mask=False), np.ones(3), where=where) == want
        assert truesum.sum(np.ma.array(7.0, mask=is_hidden), where=value) == want
    assert truesum.dot(x, np.ma.masked, axis=0) == 0


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64"])
@pytest.mark.parametrize("axis", [(0, 1, 2), 0, 2, (0, 2), ()])
def test_masks_that_are_combined_in_parts(dtype, axis, monkeypatch):
    monkeypatch.setattr(masks, "_MAX_MASK", 7)
    monkeypatch.setattr(masks, "_MAX_PARTIALS", 4)
    x, y = make("cancel", 45, dtype).reshape(9, 1, 5), make("wide", 15, dtype).reshape(3, 5)
    x_hidden, y_hidden, where = (make("normal", 45, "bool", seed) for seed in range(3))
    x_hidden, y_hidden, where = x_hidden.reshape(x.shape), y_hidden[:15].reshape(y.shape), where[:5]
    masked, counted = np.ma.array(x, mask=x_hidden), ~x_hidden & ~y_hidden & where
    arguments = masked, np.ma.array(y, mask=y_hidden)
    want = expected("dot", x, y, axis=axis, where=counted)
    assert_same_bits(truesum.dot(*arguments, axis=axis, where=where), want)
    out = np.empty(np.shape(want), want.dtype)
    assert_same_bits(truesum.dot(*arguments, axis=axis, where=where, out=out), want)
    for op in ("mean", "norm"):
        want = expected(op, x, axis=axis, where=~x_hidden & where, keepdims=True)
        assert_same_bits(getattr(truesum, op)(masked, axis=axis, where=where, keepdims=True), want)
    total = truesum.Accumulator().add([1]).add_products(*arguments, where=where)
    plain = truesum.Accumulator().add([1]).add_products(x, y, where=counted)
    assert total.to_bytes() == plain.to_bytes()
    with pytest.raises(ValueError, match="broadcast"):
        truesum.sum(masked, where=np.ones((9, 2, 5), bool))


def test_a_mean_in_parts_that_underflows_keeps_its_sign():
    x = np.ma.array(np.zeros(1 << 19), mask=False)
    x[0] = -5e-324
    assert_same_bits(truesum.mean(x, where=np.True_), -0.0)


def test_no_mask_is_built_at_the_broadcast_size():
    column = np.ma.array(np.ones((4000, 1)), mask=np.arange(4000) % 2)
    full = np.ma.array(np.ones((4000, 4000), np.int8), mask=False)
    tracemalloc.start()
    results = [
        truesum.dot(column, column.T, axis=(0, 1)),
        truesum.dot(column, column.T, axis=1).sum(),
        truesum.sum(full, where=column.T > 0) / 2,
    ]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results == [2000**2] * 3
    assert peak < 2_000_000


def test_a_masked_where_offsets_or_out():
    x, masked = np.array([1.0, 2.0, 4.0]), np.ma.array([5.0, 5.0, 5.0], mask=[0, 1, 0])
    assert truesum.sum(x, where=masked > 0) == 5
    with pytest.raises(TypeError, match="where must be bool"):
        truesum.sum(masked, where=x)
    with pytest.raises(ValueError, match="offsets has masked elements"):
        truesum.segment_sum(x, np.ma.array([0, 1, 3], mask=masked.mask))
    with pytest.raises(ValueError, match="out has masked elements"):
        truesum.sum(x, (), out=masked)


def test_where_as_a_list_or_a_bool():
    x = np.array([1.0, 2.0, 4.0])
    masks = ([True, False, True], True, False, np.True_)
    assert [truesum.sum(x, where=where) for where in masks] == [5, 7, 0, 7]


@pytest.mark.parametrize("dtype", ["float32", "f4", "single", np.float32, np.dtype("float32")])
def test_dtype_has_many_spellings(dtype):
    assert type(truesum.sum(np.ones(2), dtype=dtype)) is np.float32


def test_pythons_types_and_ml_dtypes_name_a_dtype():
    x = np.ones(2, np.int8)
    assert truesum.sum(x, dtype=float).dtype == np.float64
    assert truesum.sum(x, dtype=int).dtype == np.int64
    assert truesum.sum(x, dtype=ml_dtypes.bfloat16).dtype.name == "bfloat16"


def test_dim_and_keepdim(on):
    x = on.put(np.ones((2, 3), np.float32))
    assert on.get(truesum.sum(x, dim=[1], keepdim=True)).tolist() == [[3], [3]]
    assert on.get(truesum.norm(x[:1], dim=np.int64(0))).tolist() == [1, 1, 1]


def test_out_is_filled_and_returned(on):
    x = make("wide", 60, "float32").reshape(4, 15)
    table = on.put(np.zeros((4, 2)))
    out = table[:, 1]
    if on.name.startswith("jax"):
        with pytest.raises(TypeError, match="immutable"):
            truesum.sum(on.put(x), 1, dtype="float64", out=out)
        return
    for axis in (1, (1,)):
        out[...] = 0
        assert truesum.sum(on.put(x), axis, dtype="float64", out=out) is out
        assert_same_bits(on.get(table)[:, 1], expected("sum", x, axis=1, dtype="float64"))
        assert not on.get(table)[:, 0].any()


def test_buffers_give_python_numbers():
    assert repr(truesum.sum(array.array("f", [1e30, 0.5, -1e30]))) == "0.5"
    assert repr(truesum.sum(array.array("h", [-5, 2]))) == "-3"
    assert repr(truesum.sum(b"\xff\x01")) == "256"
    assert truesum.sum((ctypes.c_double.__ctype_be__ * 2)(1.5, 2)) == 3.5
    assert truesum.mean(memoryview(array.array("d", range(9)))[::-4]) == 4
    assert truesum.sum(memoryview(np.array([1 + 2j, 3], np.complex64))) == 4 + 2j
    table = memoryview(bytes(range(6))).cast("B", (2, 3))
    assert truesum.sum(table, 1).tolist() == [3, 12]
    assert truesum.segment_sum(array.array("d", range(5)), [0, 2, 5]).tolist() == [1, 9]


class Exporter:
    """Has DLPack and nothing else."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


class OldExporter(Exporter):
    def __init__(self, x):
        super().__init__(x)
        self.__dlpack__ = lambda stream=None: x.__dlpack__(stream=stream)


@pytest.mark.parametrize("exporter", [Exporter, OldExporter])
def test_anything_with_dlpack(on, exporter):
    x = make("cancel", 1001, "float32")
    assert truesum.sum(exporter(on.put(x))) == expected("sum", x)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "1.25.0", reason="no bool in DLPack")
def test_a_masked_array_with_a_where_from_dlpack():
    x = np.ma.array([1.0, 2.0, 4.0], mask=[0, 1, 0])
    assert truesum.sum(x, where=Exporter(np.array([True, True, False]))) == 1


def test_an_array_api_library_gets_its_own_arrays():
    class Standard(Exporter):
        device = "cpu"

        def __array_namespace__(self):
            return np

    assert_same_bits(truesum.sum(Standard(np.ones((2, 3), "f4")), 1), np.full(2, 3, "f4"))


def test_a_table_is_converted_and_not_iterated():
    class Table:
        shape = (2, 2)

        def __array__(self, dtype=None, copy=None):
            return np.ones(self.shape)

        def __iter__(self):
            return iter([10, 20])  # column labels, as a DataFrame gives

    assert truesum.sum(Table()) == 4
    with pytest.raises(ValueError, match="y has shape"):
        truesum.dot([1, 1], Table())


def test_a_conversion_does_not_lose_a_mask():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.masked_greater([1.0, 1e36], 10)

    with pytest.raises(TypeError, match="has masked elements"):
        truesum.sum(Variable())
    assert truesum.sum(np.asanyarray(Variable())) == 1


numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**1023), 2**1023)


@given(st.lists(st.tuples(numbers, numbers | st.integers(-(2**64), 2**64)), min_size=1))
def test_iterables_of_floats_and_ints_are_exact(pairs):
    x, y = zip(*pairs, strict=True)
    total = sum(map(Fraction, x))
    products = sum(Fraction(a) * Fraction(b) for a, b in pairs)
    squares = sum(Fraction(a) ** 2 for a in x)
    assert_same_bits(truesum.sum(iter(x)), oracle.rounded(total, "float64"))
    assert_same_bits(truesum.mean(x, dtype="float32"), oracle.rounded(total / len(x), "float32"))
    assert_same_bits(truesum.dot(x, iter(y)), oracle.rounded(products, "float64"))
    assert_same_bits(truesum.norm(x), oracle.rounded_sqrt(squares, "float64"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_narrow_result_becomes_the_same_python_float(dtype):
    least = float(ml_dtypes.finfo(dtype).smallest_subnormal)
    for value, want in [(least, least), (-least / 4, -0.0), (0, 0.0), (-1e300, -math.inf)]:
        assert_same_bits(truesum.sum([value], dtype=dtype), want)


def test_an_iterable_gives_a_float():
    assert repr(truesum.sum([])) == "0.0"
    assert repr(truesum.sum(range(10_001))) == "50005000.0"
    assert repr(truesum.sum([True, np.float16(0.5), np.int8(-3), ml_dtypes.bfloat16(2)])) == "0.5"
    assert truesum.nanmean([1, math.nan, 2**70, -(2**70), 3]) == 1
    assert truesum.dot([2**70 + 1], [-math.inf]) == -math.inf
    assert math.isnan(truesum.mean([]))


@pytest.mark.parametrize("item", [Decimal(1), Fraction(1), "1", None, 1j, [1], np.longdouble(1)])
def test_an_item_that_might_be_rounded_is_refused(item):
    with pytest.raises(TypeError):
        truesum.sum([1.0, item])


def test_bad_iterables():
    with pytest.raises(OverflowError, match="too large"):
        truesum.sum([2**1024])
    with pytest.raises(ValueError, match="different lengths"):
        truesum.dot([1, 2], [1])
    with pytest.raises(ZeroDivisionError):
        truesum.sum(1 / n for n in (1, 0))
    with pytest.raises(TypeError, match="make it an array"):
        truesum.sum([1.0], keepdims=True)
    with pytest.raises(TypeError, match="must be a float type"):
        truesum.sum([1], dtype=int)


def test_no_input_is_copied():
    x = np.ones((1000, 1000), ">f4")
    masked = np.ma.array(x, mask=np.zeros(x.shape, bool))
    truesum.sum(masked)
    truesum.sum(map(float, ()))  # Python caches what its abstract classes learn of a new one
    tracemalloc.start()
    results = [truesum.sum(x.T[::-1]), truesum.sum(masked), truesum.sum(map(float, range(10**5)))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results == [1e6, 1e6, 4999950000]
    assert peak < 100_000


def test_calls_leak_no_references(on):
    x, item = on.put(np.ones((1,) * 8, np.float32)), 2**200

    def call_all():
        truesum.sum(x), truesum.mean(x, (0, 1)), truesum.sum([item])
        truesum.Accumulator().add([x, x])
        with pytest.raises(ValueError):
            truesum.sum(x, 9)

    call_all()
    before = sys.getrefcount(x) + sys.getrefcount(item)
    for _ in range(50):
        call_all()
    assert sys.getrefcount(x) + sys.getrefcount(item) < before + 25
