"""Keyed sums, on every back end."""

import array
import math

import numpy as np
import pytest
from keyed import expected_groups, expected_index_add, random_keys, whole_numbers, whole_sums

import truesum
from backends import need
from oracle import COMPLEXES, FLOATS, INTEGERS, assert_same_bits, default_type, make

OPS = {"sum": truesum.group_sum, "mean": truesum.group_mean}


def check(on, op, x, keys, groups, *, where=None, dtype=None, **options):
    __tracebackhide__ = True
    mask = None if where is None else on.put(where)
    got = OPS[op](on.put(x), on.put(keys), groups, where=mask, dtype=dtype, **options)
    dtype = dtype or default_type(op, x.dtype.name, on.unsigned_sums)
    want = expected_groups(op, x, keys, groups, where=where, dtype=dtype, **options)
    assert_same_bits(on.get(got), want)


def can_hold(on, dtype):
    return (on.name, dtype) != ("cupy", "bfloat16")


def test_every_type_of_value(on):
    keys = random_keys(300, 5)
    for dtype in filter(lambda dtype: can_hold(on, dtype), FLOATS + INTEGERS + COMPLEXES):
        x = make("cancel", 600, dtype).reshape(300, 2)
        for op in OPS:
            check(on, op, x, keys, 6)
            check(on, op, x[:, 0], keys, 6, dtype="complex64" if dtype in COMPLEXES else "float16")


def test_every_type_of_key(on):
    x, keys = make("wide", 200, "float32"), random_keys(200, 5)
    keys[7] = 127
    want = expected_groups("sum", x, keys, 128)
    for dtype in INTEGERS[1:]:
        for groups in (128, None):
            got = truesum.group_sum(on.put(x), on.put(keys.astype(dtype)), groups)
            assert_same_bits(on.get(got), want)
    assert_same_bits(on.get(truesum.group_sum(on.put(x), keys.tolist())), want)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_keys_and_masks_of_every_shape(on, axis):
    """In a cube, a vector that lay along the wrong axis would still broadcast."""
    x = make("wide", 64, "float32").reshape(4, 4, 4)
    x[1, 2] = math.nan
    for key_shape in [(4,), (4, 4, 4), (4, 1, 4), (1, 4, 1)]:
        keys = random_keys(key_shape, 3)
        check(on, "sum", x, keys, 3, axis=axis)
        for mask_shape in [(4,), (4, 1), (4, 4, 4)]:
            where = make("normal", math.prod(mask_shape), "bool", 1).reshape(mask_shape)
            check(on, "mean", x, keys, 3, axis=axis, where=where, skip_nan=len(mask_shape) > 1)


def test_strided_and_broadcast_operands(on):
    x, twin = on.put_strided(make("wide", 400, "float64"), (30, 4), (2, 70), 1)
    for strides in [(3, 0), (0, 1), (1, 30)]:
        keys, its_twin = on.put_strided(random_keys(200, 5), (30, 4), strides, 2)
        want = expected_groups("sum", twin, its_twin, 5)
        assert_same_bits(on.get(truesum.group_sum(x, keys, 5)), want)


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize(
    ("shape", "groups"),
    [((300_001,), 9), ((300_001,), 200_000), ((50_001, 3), 700), ((3001, 130), 5000)],
)
def test_many_terms(on, shape, groups, skewed):
    x, keys = whole_numbers(shape), random_keys(shape[0], groups, skewed)
    got = truesum.group_sum(on.put(x), on.put(keys), groups)
    assert_same_bits(on.get(got), whole_sums(x, keys, groups))


def test_the_default_number_of_groups(on):
    def default(keys, dtype="int64", **options):
        x = on.put(np.ones(len(keys), np.float32))
        return on.get(truesum.group_sum(x, on.put(np.array(keys, dtype)), **options)).tolist()

    assert default([2, 0]) == [1, 0, 1]
    assert default([]) == []
    assert default([-3, -2], where=False) == []
    assert default([0, 3, -1], where=[True, False, False]) == [1, 0, 0, 0]
    for key, dtype in [(2**63 - 1, "int64"), (2**63, "uint64"), (2**64 - 1, "uint64")]:
        with pytest.raises(ValueError, match=f"largest key is {key},"):
            default([0, key], dtype)


def test_nothing_to_sum(on):
    for shape, groups in [((0,), 2), ((0, 3), 2), ((4, 0), 2), ((0, 3), 0)]:
        for op in OPS:
            check(on, op, np.ones(shape), np.zeros(shape[0], np.int64), groups)


def test_a_bad_key(on):
    x = make("normal", 8, "float32").reshape(4, 2)
    for bad, dtype in [(-1, "int8"), (3, "int32"), (2**32, "int64"), (2**64 - 1, "uint64")]:
        keys = np.array([0, 2, bad, 0], dtype)
        check(on, "mean", x, keys, 3, where=keys != bad)
        if on.on_gpu:
            assert np.isnan(on.get(truesum.group_sum(on.put(x), on.put(keys), 3))).all()
            counts = truesum.group_sum(on.put(x[:, 0] > 0), on.put(keys), 3, dtype="int32")
            assert on.get(counts).tolist() == [-(2**31)] * 3
            continue
        out = np.full((3, 2), 7, np.float32)
        with pytest.raises(ValueError, match=f"position 2 is {bad},"):
            truesum.group_sum(on.put(x), on.put(keys), 3, out=out)
        assert (out == 7).all()


@pytest.mark.parametrize(
    ("of_target", "of_x"),
    [
        ("float32", "float32"),
        ("float64", "float16"),
        ("float16", "float64"),
        ("float32", "int64"),
        ("int16", "uint8"),
        ("complex64", "complex128"),
    ],
)
def test_index_add(on, of_target, of_x):
    x, keys = make("normal", 120, of_x).reshape(3, 40), random_keys(40, 4)
    target, where = make("normal", 18, of_target).reshape(3, 6), keys != 1
    if of_target in FLOATS:
        target[0], target[1] = -0.0, -math.nan
    want = expected_index_add(target, keys, x, axis=1, where=where)
    given, others = on.put(target.copy()), (on.put(keys), on.put(x))
    assert_same_bits(on.get(truesum.index_add(given, *others, axis=1, where=on.put(where))), want)
    assert_same_bits(on.get(given), target)
    if not on.name.startswith("jax"):
        assert truesum.index_add(given, *others, axis=-1, where=where.tolist(), out=given) is given
        assert_same_bits(on.get(given), want)


def test_bad_arguments(on):
    x, keys = on.put(np.ones((3, 2))), on.put(np.array([0, 1, 0]))
    group_sum, index_add = truesum.group_sum, truesum.index_add
    for error, message, call in [
        (TypeError, "not None", lambda: group_sum(x, None)),
        (TypeError, "not None", lambda: index_add(None, keys, x)),
        (TypeError, "keys must be integers", lambda: group_sum(x, x)),
        (TypeError, "keys must be integers", lambda: group_sum(x, x, 2)),
        (TypeError, "keys must be integers", lambda: group_sum(x, keys > 0)),
        (TypeError, "keys must be integers", lambda: group_sum(x, [0, 0.5, 1], 2)),
        (TypeError, "keys must be integers", lambda: group_sum(x, [True, False, True], 2)),
        (TypeError, "expected an array", lambda: group_sum(x, 1)),
        (TypeError, "num_groups must be an int", lambda: group_sum(x, keys, 2.0)),
        (TypeError, "num_groups must be an int", lambda: group_sum(x, keys, True)),
        (ValueError, "must not be negative", lambda: group_sum(x, keys, -1)),
        (ValueError, "there are 3 keys", lambda: group_sum(x, keys, 2, axis=1)),
        (ValueError, "there are 1 keys", lambda: group_sum(x[:, 0], keys[:1], 2)),
        (ValueError, "does not broadcast|and broadcast", lambda: group_sum(x, keys[None], 2)),
        (ValueError, "keys (of|has) shape", lambda: group_sum(x, keys[:, None, None], 2)),
        (ValueError, "does not broadcast", lambda: group_sum(x, keys, 2, where=x[:2] > 0)),
        (ValueError, r"\(2,\) does not .* axis 0", lambda: group_sum(x, keys, 2, where=x[0] > 0)),
        (truesum.AxisError, "out of bounds", lambda: group_sum(x, keys, 2, axis=2)),
        (truesum.AxisError, "one axis", lambda: group_sum(x, keys, 2, axis=None)),
        (truesum.AxisError, "one axis", lambda: group_sum(on.put(np.ones(())), keys, 2)),
        (ValueError, "may differ only at axis 0", lambda: index_add(x[:, :1], keys, x)),
        (ValueError, "may differ only at axis 0", lambda: index_add(x[:, 0], keys, x)),
        (TypeError, "cannot give int64", lambda: index_add(keys, keys, x[:, 0])),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert on.get(group_sum(x, keys, np.uint8(2))).tolist() == [[2, 2], [1, 1]]


def test_advice_about_targets_and_keys():
    x, keys = np.ones(2), np.array([0, 1])
    with pytest.raises(TypeError, match="the target chooses its type"):
        truesum.index_add(x, keys, x, out=np.ones(2, np.float32))
    with pytest.raises(ValueError, match=r"byte order.*pass a plain copy"):
        truesum.group_sum(x, keys.astype(keys.dtype.newbyteorder()))


@pytest.mark.parametrize("of_x", ["float32", "float64", "int64", "complex64"])
@pytest.mark.parametrize("row", [(), (3,), (20,)])
def test_a_sparse_update(on, of_x, row):
    """Most groups that are named have one term, and a few have more or have it left out."""
    keys = np.concatenate([np.arange(60) * 19, [38, 38, 0, 1121]])
    x = make("wide", 64 * math.prod(row), of_x).reshape(64, *row)
    target = make("normal", 1200 * math.prod(row), of_x).reshape(1200, *row)
    for where in (np.ones(x.shape, bool), make("normal", x.size, "bool").reshape(x.shape)):
        mask = None if where.all() else on.put(where)
        got = truesum.index_add(on.put(target), on.put(keys), on.put(x), where=mask)
        assert_same_bits(on.get(got), expected_index_add(target, keys, x, where=where))


def test_masked_arrays():
    x, keys = make("wide", 36, "float64").reshape(6, 6), np.array([0, 2, 10**15, 1, 2, 0])
    hides_x, hides_keys = make("normal", 36, "bool").reshape(6, 6), keys > 2
    where = np.ma.array(np.arange(6) != 0, mask=np.arange(6) == 4)
    masked_x, masked_keys = np.ma.array(x, mask=hides_x), np.ma.array(keys, mask=hides_keys)
    by_keys, by_where = ~hides_keys[:, None], where.filled(False)[:, None]
    for got, counted in [
        (truesum.group_mean(x, masked_keys), by_keys),
        (truesum.group_mean(masked_x, masked_keys), by_keys & ~hides_x),
        (truesum.group_mean(x, masked_keys, where=where), by_keys & by_where),
        (truesum.group_mean(masked_x.T, keys, 3, axis=1, where=~hides_keys).T, by_keys & ~hides_x),
    ]:
        assert_same_bits(got, expected_groups("mean", x, keys, 3, where=counted))
    assert truesum.group_sum(x, np.ma.array(keys, mask=True)).shape == (0, 6)
    with pytest.raises(ValueError, match="target has masked elements"):
        truesum.index_add(masked_x, masked_keys, x)


def test_lists():
    x, keys = [10**30 + 1, 0.5, -(10**30), math.nan], [2, 0, 2, 0]
    assert truesum.group_sum(x, keys, 4, skip_nan=True) == [0.5, 0, 1, 0]
    means = truesum.group_mean(iter(x), np.array(keys))
    assert_same_bits(means, np.array([math.nan, math.nan, 0.5]))
    added = truesum.index_add([1e100, -0.0], [0, 0], [3, -1e100])
    assert_same_bits(added, np.array([3, -0.0]))
    for error, message, call in [
        (ValueError, "position 1 is -1", lambda: truesum.group_sum([1, 2], [0, -1])),
        (ValueError, "there are 1 keys", lambda: truesum.group_sum([1, 2], [0])),
        (ValueError, "must not be negative", lambda: truesum.group_sum([], [], -1)),
        (TypeError, "keys must be integers", lambda: truesum.group_sum([1], [[0]])),
        (TypeError, "make it an array", lambda: truesum.group_sum([1], [0], where=[True])),
        (TypeError, "x must be an array", lambda: truesum.index_add(np.ones(1), [0], [1])),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_buffers_and_dlpack():
    class Exporter:
        def __init__(self, values):
            self.values = values

        def __dlpack__(self, **options):
            return self.values.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.values.__dlpack_device__()

    x, keys = array.array("d", [1e100, 2, 3, -1e100]), array.array("H", [1, 0, 1, 1])
    assert truesum.group_sum(x, keys).tolist() == [2, 3]
    assert truesum.group_sum(Exporter(np.array(x)), Exporter(np.array(keys))).tolist() == [2, 3]
    assert truesum.group_sum(x, list(keys)).tolist() == [2, 3]
    assert truesum.group_sum(x, bytes(list(keys))).tolist() == [2, 3]
    target = array.array("f", [1, 1])
    assert truesum.index_add(target, keys, x, out=target).tolist() == [3, 4]


@pytest.mark.heavy
def test_pandas():
    pandas = need("pandas")
    table = pandas.DataFrame({"a": [1e100, 2, 3, -1e100], "b": [1, 2, None, 4]}, list("wxyz"))
    keys = pandas.Series([1, -1, 1, 1], table.index)
    got = truesum.group_mean(table, keys, where=keys >= 0, skip_nan=True)
    assert_same_bits(got, np.array([[math.nan] * 2, [1, 2.5]]))
    assert truesum.index_add(table[:2], keys.abs(), table)[1, 0] == 7
    for call in (
        lambda: truesum.group_sum(table, keys[::-1].abs()),
        lambda: truesum.group_sum(table["a"], keys, where=keys[::-1] >= 0),
        lambda: truesum.index_add(table[["b", "a"]], keys.abs(), table),
    ):
        with pytest.raises(ValueError, match="different labels"):
            call()


@pytest.mark.heavy
def test_xarray():
    xarray = need("xarray")
    field = xarray.DataArray([[1.0, 2], [3, 4]], dims=("time", "place"))
    month = xarray.DataArray([0, 0], dims="time")
    assert truesum.group_sum(field, month).tolist() == [[4, 6]]
    with pytest.raises(ValueError, match="would pair the dimensions 'place' and 'time'"):
        truesum.group_sum(field, month, axis=1)
