"""Arrow's columns and pandas' nullable ones: read in place, with nulls that act as NaNs."""

import datetime
import decimal
import gc
import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from blockwise import REDUCTIONS, check_same, peak_of

import oracle
import truesum
from backends import need

pytestmark = pytest.mark.heavy

BIG = 2**53 + 1
TYPES = [*oracle.INTEGERS, "float16", "float32", "float64"]


def pieces_of(array, cuts):
    """The slices have offsets that are not whole bytes, and two of them are empty."""
    return [array[a:b] for a, b in itertools.pairwise([0, 0, *cuts, len(array), len(array)])]


def column_of(kind, values, nulls=None, cuts=(3, 4, 21, 90)):
    pa = need("pyarrow")
    nulls = np.zeros(len(values), bool) if nulls is None else nulls
    array = pa.array(np.r_[values[:5], values], mask=np.r_[nulls[:5], nulls])[min(5, len(values)) :]
    chunked = pa.chunked_array(pieces_of(array, cuts))
    if kind == "nullable":
        arrays = need("pandas").arrays
        classes = {"b": arrays.BooleanArray, "f": arrays.FloatingArray}
        return need("pandas").Series(
            classes.get(values.dtype.kind, arrays.IntegerArray)(values, nulls)
        )
    return {
        "array": lambda: array,
        "chunked": lambda: chunked,
        "polars": lambda: need("polars").from_arrow(chunked, rechunk=False),
        "pandas": lambda: need("pandas").Series(need("pandas").arrays.ArrowExtensionArray(chunked)),
    }[kind]()


KINDS = ["array", "chunked", "polars", "pandas", "nullable"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_type_against_the_oracle(kind, dtype):
    if (kind, dtype) == ("nullable", "float16"):
        dtype = "float32"  # pandas has no such column
    values = oracle.make("normal", 200, dtype)
    nulls = np.random.default_rng(1).random(200) < 0.3
    nulls[4:21] = True
    full, gappy = column_of(kind, values), column_of(kind, values, nulls)
    for op, column, where in [
        *((op, full, True) for op in ("sum", "mean", "norm")),
        *((op, gappy, ~nulls) for op in ("nansum", "nanmean")),
    ]:
        want = oracle.expected(op, values, where=where, keepdims=True)
        oracle.assert_same_bits(getattr(truesum, op)(column, keepdims=True), want)
    nan = np.full(1, np.nan, "float64" if dtype in oracle.INTEGERS else dtype)
    for op in ("sum", "mean", "norm", "var", "std"):
        oracle.assert_same_bits(getattr(truesum, op)(gappy, keepdims=True), nan)
    want = oracle.expected("sum", values, where=~nulls, keepdims=True)
    oracle.assert_same_bits(truesum.sum(gappy, where=~nulls, keepdims=True), want)


def long_column(kind, seed, gaps):
    """Chunks that are read in place, between runs of small ones; and the same data with NaNs."""
    rng, n = np.random.default_rng(seed), 300_000
    values = oracle.make("lognormal", n, "float64", seed)
    nulls = np.isin(np.arange(n), rng.integers(n // 2, n, gaps))
    cuts = np.sort(np.r_[rng.integers(0, n, 4), rng.integers(1000, 9000, 300)]).tolist()
    return column_of(kind, values, nulls, cuts), np.where(nulls, np.nan, values)


@pytest.mark.parametrize("gaps", [0, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_every_function_treats_a_null_as_a_nan(kind, gaps):
    (x, x_loaded), (y, y_loaded) = long_column(kind, 1, gaps), long_column("chunked", 2, gaps)
    keys = np.random.default_rng(3).integers(0, 40, len(x))
    where, valid = keys % 3 > 0, (x_loaded == x_loaded) & (y_loaded == y_loaded)
    columns = (x, y, column_of("chunked", keys, cuts=[70_001]), column_of("polars", where))
    target, rows = np.r_[np.ones(40), -0.0], np.ones((2, len(x)))
    for call in [
        *(lambda x, y, k, w, op=op: getattr(truesum, op)(x, where=w) for op in REDUCTIONS),
        lambda x, y, k, w: truesum.nanvar(x, correction=1, dtype="float32", keepdims=True),
        lambda x, y, k, w: truesum.norm(x, ord=1),
        lambda x, y, k, w: truesum.sum(x, ()),
        lambda x, y, k, w: truesum.dot(x, y),
        lambda x, y, k, w: truesum.dot(x, y, where=valid),
        lambda x, y, k, w: truesum.dot(x, y, skip_nan=True, where=w),
        lambda x, y, k, w: truesum.dot(rows, y, axis=1, where=np.stack([valid, where])),
        lambda x, y, k, w: truesum.dot(rows * 1j, y, axis=1),
        lambda x, y, k, w: truesum.average(x, weights=y),
        lambda x, y, k, w: truesum.average(x, weights=y, skip_nan=True),
        lambda x, y, k, w: truesum.average(rows.T, 0, y, skip_nan=True),
        lambda x, y, k, w: truesum.cumsum(x),
        lambda x, y, k, w: truesum.cumsum(x, 0, skip_nan=True, out=np.empty(len(x))),
        lambda x, y, k, w: truesum.group_sum(x, k),
        lambda x, y, k, w: truesum.group_mean(x, k, 50, skip_nan=True, where=w),
        lambda x, y, k, w: truesum.group_sum(rows, k, axis=1, where=w),
        lambda x, y, k, w: truesum.index_add(target, k, x),
        lambda x, y, k, w: truesum.segment_sum(x, [5, 5, 100_000, 140_000, 299_000]),
        lambda x, y, k, w: truesum.Accumulator().add(x, where=w),
        lambda x, y, k, w: truesum.Accumulator().add([x, y], skip_nan=True),
        lambda x, y, k, w: truesum.Accumulator().add_squares(x),
        lambda x, y, k, w: truesum.Accumulator().add_products(x, y),
    ]:
        check_same(call, columns, (x_loaded, y_loaded, keys, where))


@pytest.mark.parametrize("kind", KINDS)
def test_integers_with_nulls_stay_exact(kind):
    x = column_of(kind, np.array([BIG, 2, 7, -BIG, 1]), np.arange(5) == 2, [1, 3])
    assert truesum.nansum(x) == 3
    assert truesum.dot(x, x, skip_nan=True, dtype="float64") == float(2 * BIG**2 + 5)
    assert truesum.cumsum(x, skip_nan=True).tolist() == [BIG, BIG + 2, BIG + 2, 2, 3]
    oracle.assert_same_bits(truesum.cumsum(x), np.array([BIG, BIG + 2, *[np.nan] * 3], float))
    assert truesum.group_sum(x, [0, 1, 1, 1, 0], skip_nan=True).tolist() == [BIG + 1, 2 - BIG]
    oracle.assert_same_bits(truesum.group_sum(x, [0, 1, 1, 0, 0]), np.array([1, np.nan]))
    total = truesum.Accumulator().add(x, skip_nan=True)
    assert (total.sum(), total.count) == (3, 4)
    assert math.isnan(total.add(x).sum()) and total.count == 9
    for call in (
        lambda: truesum.sum(x, dtype="int64"),
        lambda: truesum.index_add(np.zeros(1, int), [0] * 5, x),
    ):
        with pytest.raises(TypeError, match="a null gives NaN, which int64 cannot hold"):
            call()


@pytest.mark.parametrize("kind", KINDS)
def test_a_null_key_or_condition_leaves_its_term_out(kind):
    x, nulls = np.array([1.0, 2, 4, 8]), np.arange(4) == 1
    assert truesum.sum(x, where=column_of(kind, x < 5, nulls, [2])) == 5
    keys = column_of(kind, np.array([1, 99, 0, 1]), nulls, [2])
    assert truesum.group_sum(x, keys).tolist() == [4, 9]
    with pytest.raises(ValueError, match="offsets has masked"):
        truesum.segment_sum(x, keys)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [0, 9])
def test_columns_with_no_values(kind, length):
    x = column_of(kind, np.ones(length, "int32"), np.ones(length, bool), [])
    oracle.assert_same_bits(truesum.nansum(x), np.int64(0))
    assert math.isnan(truesum.nanmean(x))
    assert truesum.cumsum(x, skip_nan=True).tolist() == [0] * length


def test_columns_with_no_chunks_or_no_type():
    pa, pl = need("pyarrow"), need("polars")
    assert truesum.sum(pa.chunked_array([], pa.int8())) == 0
    for x in (pa.nulls(3), pl.Series([None])):
        assert truesum.nansum(x) == 0 and math.isnan(truesum.sum(x))


def test_a_whole_sum_has_the_class_that_its_library_always_gave():
    pa = need("pyarrow")
    for values, number, scalar in [([1, 2], int, np.int64), ([1.0, 2.0], float, np.float64)]:
        for gap in ([], [None]):
            assert type(truesum.nansum(pa.array(values + gap))) is number
            assert type(truesum.nansum(pa.chunked_array([values, values + gap]))) is scalar


def test_a_nan_beside_nulls_is_skipped_too():
    x = need("polars").Series([1.0, math.nan, None, 2.0])
    assert truesum.nanmean(x) == 1.5


def test_encoded_columns_give_their_values():
    pa, pc = need("pyarrow"), need("pyarrow.compute")
    values = [5, BIG, BIG, None, None, 3, -BIG, 3, 3]
    plain = pa.array(values)
    for x in (
        plain.dictionary_encode(),
        plain.dictionary_encode(null_encoding="encode"),
        pa.DictionaryArray.from_arrays(
            pa.array(range(191, 200), pa.uint8()), pa.array([0] * 192 + values)[1:]
        ),
        pc.run_end_encode(plain),
        pc.run_end_encode(plain, run_end_type=pa.int16()),
    ):
        for start in range(len(values)):
            want = np.cumsum([value or 0 for value in values[start:] * 2]).tolist()
            assert truesum.cumsum(pa.chunked_array([x[start:]] * 2), skip_nan=True).tolist() == want
        assert math.isnan(truesum.sum(x)) and truesum.sum(x[:3]) == 5 + 2 * BIG
    assert truesum.nansum(pc.run_end_encode(pa.array([True, True, None, False, True]))) == 3
    for index in (2, -1):
        with pytest.raises(ValueError, match="malformed"):
            truesum.sum(pa.DictionaryArray.from_arrays([index], [1, 2], safe=False))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("pa.array([decimal.Decimal('0.1')])", "decimals"),
        ("pl.Series([decimal.Decimal(1)])", "decimals"),
        ("pl.Series([2**100], dtype=pl.Int128)", "Int128"),
        ("pa.array([1], pa.duration('s'))", "dates or times"),
        ("pl.Series([datetime.date(2020, 1, 1)])", "dates or times"),
        ("pd.Series([1], dtype='timestamp[s][pyarrow]')", "dates or times"),
        ("pa.array([[1.0]])", "nested"),
        ("pa.array(['1']).dictionary_encode()", "no plain numbers"),
        ("pl.Series(['a'], dtype=pl.Categorical)", "no plain numbers"),
        ("pa.ExtensionArray.from_storage(pa.bool8(), pa.array([7], pa.int8()))", "extension"),
    ],
)
def test_other_types_are_refused(source, message):
    names = {"pa": need("pyarrow"), "pl": need("polars"), "pd": need("pandas")}
    x = eval(source, names | {"decimal": decimal, "datetime": datetime})
    for call in (truesum.nansum, truesum.Accumulator().add, lambda y: truesum.dot(np.ones(1), y)):
        with pytest.raises(TypeError, match=message):
            call(x)


def test_bad_arguments():
    x, pd = need("pyarrow").chunked_array([[1.0, None], [2.0]]), need("pandas")
    labelled = pd.Series([1, None], ["a", "b"], "Int64")
    for error, message, call in [
        (ValueError, "does not broadcast", lambda: truesum.dot(x, x[:2])),
        (ValueError, "does not broadcast", lambda: truesum.sum(x, where=np.ones(4, bool))),
        (TypeError, "where must be bool", lambda: truesum.sum(x, where=x)),
        (TypeError, "keys must be integers", lambda: truesum.group_sum(x, x)),
        (ValueError, "never decrease", lambda: truesum.segment_sum(x, [0, 4])),
        (truesum.AxisError, "out of bounds", lambda: truesum.sum(x, 1)),
        (TypeError, "out must be an array", lambda: truesum.cumsum(x, out=x)),
        (ValueError, "out has shape", lambda: truesum.cumsum(x, out=np.empty(4))),
        (ValueError, "different labels", lambda: truesum.dot(labelled, labelled[::-1])),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_an_array_of_tensors_has_their_axes():
    x = need("pyarrow").FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 3, 4)))
    assert truesum.sum(x, (0, 2)).tolist() == [8] * 3


def test_a_reader_is_still_an_iterable_of_tables():
    table = need("pyarrow").table({"a": [1.0, 2], "b": [4.0, 8]})
    assert truesum.Accumulator().add(table.to_reader(1)).sum() == 15


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["int64", "bool"])
def test_memory_is_flat_and_is_given_back(kind, dtype):
    pa, n = need("pyarrow"), 1 << 24
    gc.collect()
    before = pa.total_allocated_bytes()
    x = column_of(kind, np.ones(n, dtype), np.arange(n) % 4 == 0, range(1001, n // 2, 1001))
    got, size = peak_of(lambda x=x: truesum.nansum(x))
    assert got == 3 * n // 4 and size < 5 << 20
    del x
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    ("absent", "module", "column"),
    [
        ("pyarrow", "pandas", "Series([1, 2])"),
        ("pyarrow", "pandas", "Series([1, None, 2], dtype='Int64')"),
        ("pyarrow", "polars", "Series([1, None, 2])"),
        ("numpy", "pyarrow", "array([1, 2])"),
    ],
)
def test_no_other_library_is_needed(absent, module, column):
    need(module)
    program = (
        f"import sys; sys.modules[{absent!r}] = None; import {module}, truesum;"
        f"assert truesum.nansum({module}.{column}) == 3"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_integers_with_nulls_go_to_a_float_out(dtype):
    out = np.empty((), dtype)
    column = need("pyarrow").array([2**60, None, 1, -(2**60)])
    assert truesum.nansum(column, out=out) is out and out == 1
    assert math.isnan(truesum.sum(column, out=out))


def test_a_null_in_the_target_is_a_nan():
    target = need("pandas").Series([1.5, None, 3], dtype="Float32")
    result = truesum.index_add(target, [0, 1], np.float32([1, 2]))
    oracle.assert_same_bits(result, np.float32([2.5, math.nan, 3]))
