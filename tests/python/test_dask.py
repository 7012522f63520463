"""Dask arrays: lazy, and with bits that no chunking changes."""

import math
import sys
import tracemalloc

import numpy as np
import pytest
from keyed import expected_groups, expected_index_add, random_keys, whole_numbers, whole_sums
from processes import run

import truesum
from backends import backend_named, need
from oracle import KINDS, assert_same_bits, expected, expected_prefixes, make
from truesum import _partials

pytestmark = pytest.mark.heavy

OPS = ["sum", "mean", "nansum", "nanmean", "norm", "var", "nanstd"]
CHUNKINGS = [-1, (1, 4, 50), ((2, 0, 4), (7,), (1, 29))]


@pytest.fixture
def da():
    dask_array = need("dask.array")
    with need("dask").config.set(scheduler="synchronous"):
        yield dask_array


def cube(dtype):
    return make("cancel", 6 * 7 * 30, dtype).reshape(6, 7, 30)


def check(lazy, want):
    __tracebackhide__ = True
    assert (lazy.shape, lazy.dtype) == (want.shape, want.dtype)
    assert_same_bits(lazy.compute(), want)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 1), ()])
@pytest.mark.parametrize("op", OPS)
def test_chunking_changes_no_bit(da, op, axis):
    x = cube("float32")
    if op.startswith("nan"):
        x[::2, 3] = math.nan
    for keepdims in (False, True):
        want = expected(op, x, axis=axis, keepdims=keepdims)
        for chunks in CHUNKINGS:
            check(
                getattr(truesum, op)(da.from_array(x, chunks), axis=axis, keepdims=keepdims), want
            )


@pytest.mark.parametrize("dtype", ["bfloat16", "float64", "int64", "uint8", "bool", "complex64"])
def test_other_types(da, dtype):
    x = cube(dtype)
    if dtype == "complex64":
        x[0, 0, 0] = complex(1, math.inf)
    lazy = da.from_array(x, (2, 3, 11))
    check(truesum.sum(lazy, (0, 2)), expected("sum", x, axis=(0, 2)))
    check(truesum.mean(lazy), expected("mean", x))


def test_masks_products_and_dtype(da):
    x, weights, where = cube("float64"), make("normal", 30, "float64"), make("normal", 30, "bool")
    lazy = da.from_array(x, (2, 3, 11))
    want = expected("mean", x, axis=2, where=where, dtype="float32")
    check(truesum.mean(lazy, 2, where=da.from_array(where, 7), dtype="float32"), want)
    masked = da.from_array(np.ma.array(x, mask=np.broadcast_to(~where, x.shape)), lazy.chunks)
    check(truesum.mean(masked, 2, dtype="float32"), want)
    got = truesum.dot(lazy, weights, axis=(0, 2), where=where)
    check(got, expected("dot", x, weights, axis=(0, 2), where=where))


def test_chunks_of_unknown_length_and_no_length(da):
    x = make("wide", 1000, "float64")
    lazy = da.from_array(x, 77)
    check(truesum.mean(lazy[lazy > 0]), expected("mean", x[x > 0]))
    check(truesum.sum(lazy[:0].reshape(0, 1), 0), np.zeros(1))


def test_a_slice_of_the_result(da):
    x = cube("float64")
    for chunks in CHUNKINGS:
        lazy = truesum.mean(da.from_array(x, chunks), 1, keepdims=True)
        check(lazy[1:5, :, ::7], expected("mean", x, axis=1, keepdims=True)[1:5, :, ::7])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("kind", KINDS)
def test_totals_of_any_width(da, kind, dtype):
    """Some chunks' totals are a few doubles, and those of others are beyond their range."""
    x, weights = make(kind, 40 * 9, dtype).reshape(40, 9), make("lognormal", 40, "float64")
    x[:9], x[30, 2], x[20:22, 3] = 1.5, math.inf, np.finfo(dtype).max
    lazy = da.from_array(x, (2, 5))
    for op in ("sum", "mean", "norm"):
        check(getattr(truesum, op)(lazy, axis=0), expected(op, x, axis=0))
    check(truesum.std(lazy, 0, ddof=1), expected("std", x, axis=0, correction=1))
    check(truesum.norm(lazy, ord=1, axis=0), expected("norm", x, axis=0, ord=1))
    check(truesum.average(lazy, 0, weights), expected("average", x, weights[:, None], axis=0))
    if hasattr(lazy, "to_delayed"):
        check(truesum.cumsum(lazy, 0), expected_prefixes(x, axis=0))
    else:
        with pytest.raises(TypeError, match="query-planning"):
            truesum.cumsum(lazy, 0)


@pytest.mark.parametrize("extreme", [1e-200, 1.7e308])
def test_counts_survive_a_merge_into_accumulators(da, extreme):
    x = make("normal", 12 * 20, "float64").reshape(12, 20)
    x[make("normal", x.size, "bool").reshape(x.shape)] = math.nan
    x[:2, 0] = extreme
    lazy, keys, target = da.from_array(x, (2, -1)), np.arange(12) // 5, np.full((4, 20), -0.0)
    for op in ("nanmean", "nanvar"):
        check(getattr(truesum, op)(lazy, 0), expected(op, x, axis=0))
    check(
        truesum.group_mean(lazy, keys, 4, where=x == x),
        expected_groups("mean", x, keys, 4, where=x == x),
    )
    check(
        truesum.index_add(target, keys, lazy, where=x == x),
        expected_index_add(target, keys, x, where=x == x),
    )


@pytest.mark.parametrize("y_type", ["bool", "int64", "float64", "complex128"])
@pytest.mark.parametrize("dtype", ["uint64", "float32", "complex64"])
def test_two_types_with_gaps(da, dtype, y_type):
    x, y = cube(dtype), make("wide", 30, y_type)
    if dtype != "uint64":
        x[1::2, :, 4] = complex(1, math.nan) if dtype == "complex64" else math.nan
    lazy, options = da.from_array(x, (2, 3, 11)), {"axis": (0, 2), "skip_nan": True}
    check(truesum.dot(lazy, y, **options), expected("dot", x, y, **options))
    check(truesum.norm(lazy, axis=1), expected("norm", x, axis=1))
    if y_type != "complex128":
        got = truesum.average(lazy, weights=da.from_array(y, 4), **options)
        check(got, expected("average", x, y, **options))


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("dtype", ["float32", "int64", "bool", "complex128"])
def test_chunking_changes_no_bit_of_a_prefix_sum(da, dtype, axis):
    x = cube(dtype)
    if dtype == "complex128":
        x[:2, 0, :2], x[2:4, 0, :2], x[1, 1, 1] = 1.7e308, -1.7e308, complex(math.nan, 1)
    wider = "complex128" if dtype == "complex128" else "float64"
    for options in ({}, {"skip_nan": True, "dtype": wider}):
        want = expected_prefixes(x, axis=axis, **options)
        for chunks in CHUNKINGS:
            check(truesum.cumsum(da.from_array(x, chunks), axis, **options), want)


@pytest.mark.parametrize("shape", [(3, 0), (0, 3)])
def test_prefix_sums_of_nothing(da, shape):
    check(truesum.cumsum(da.zeros(shape, chunks=1)), np.zeros(0))


@pytest.mark.parametrize("op", ["mean", "nanmean", "var"])
def test_partial_totals_take_little_memory(da, op):
    x = np.random.default_rng(0).normal(280, 20, (96, 100, 200)).astype(np.float32)
    lazy = getattr(truesum, op)(da.from_array(x, (4, -1, -1)), 0)
    assert lazy.numblocks == (1, 1)
    tracemalloc.start()
    lazy.compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 576 * x[0].size  # half of one accumulator, for all the partials together


def test_totals_that_may_be_accumulators_keep_each_task_small(da):
    lazy = truesum.norm(da.full((4, 3, 30_000), 1e200, chunks=(2, -1, -1)), axis=0)
    assert math.prod(map(max, lazy.chunks)) <= 2**16
    check(lazy, np.full((3, 30_000), 2e200))


@pytest.fixture(params=["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def on(request, monkeypatch):
    """Blocks whose totals are kept as on a GPU."""
    monkeypatch.setattr(_partials, "CPU", None)
    return backend_named(request.param)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int32"])
def test_blocks_on_a_gpu(da, on, dtype):
    def lazy(array, chunks=(2, 3, 11)):
        return da.from_array(on.put(array), chunks, asarray=False)

    def check_there(got, want):
        assert type(got._meta) is type(on.put(want))
        assert_same_bits(on.get(got.compute()), want)

    x, keys, weights = cube(dtype), random_keys(6, 4), make("wide", 30, "float64")
    target, axes = np.full((4, 7, 30), -0.0, dtype), (0, 2)
    check_there(truesum.mean(lazy(x), axes), expected("mean", x, axis=axes))
    got = truesum.index_add(on.put(target), on.put(keys), lazy(x))
    check_there(got, expected_index_add(target, keys, x))
    check_there(truesum.norm(lazy(x), axis=axes), expected("norm", x, axis=axes))
    if dtype != "int32":
        x[1::2, :, 4] = complex(1, math.nan) if dtype == "complex64" else math.nan
    for op in ["nansum"] if dtype == "complex64" else ["nansum", "nanvar", "nanstd"]:
        check_there(getattr(truesum, op)(lazy(x), axes), expected(op, x, axis=axes))
    options = {"axis": axes, "skip_nan": True}
    for y in (weights, make("normal", 30, "complex64")):
        check_there(truesum.dot(lazy(x), on.put(y), **options), expected("dot", x, y, **options))
    got = truesum.average(lazy(x), weights=lazy(weights, 4), **options)
    check_there(got, expected("average", x, weights, **options))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int32"])
def test_a_prefix_sum_of_blocks_on_a_gpu(da, on, dtype):
    x = cube(dtype)
    if dtype != "int32":
        x[3, :, 14] = math.nan
    lazy = da.from_array(on.put(x), (2, 3, 11), asarray=False)
    for axis, skip_nan in [(2, False), (0, True)]:
        got = truesum.cumsum(lazy, axis, skip_nan=skip_nan)
        assert type(got._meta) is type(lazy._meta)
        assert_same_bits(on.get(got.compute()), expected_prefixes(x, axis, skip_nan=skip_nan))


def test_nothing_is_computed_until_asked_but_errors_come_at_once(da):
    def unreadable(block):
        raise OSError("the disk is gone")

    lazy = da.ones((4, 4), chunks=2).map_blocks(unreadable, meta=np.empty((0, 0)))
    total = truesum.norm(lazy)
    with pytest.raises(truesum.AxisError):
        truesum.sum(lazy, 2)
    with pytest.raises(TypeError, match="float type"):
        truesum.sum(lazy, dtype="int32")
    with pytest.raises(TypeError, match="no out"):
        truesum.sum(lazy, out=np.zeros(()))
    with pytest.raises(OSError, match="disk is gone"):
        total.compute()


def test_on_a_cluster_of_processes(da):
    distributed = need("distributed")
    x = cube("float64")
    x[5, 6, 29] = math.nan
    loopback = "127.0.0.1"
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host=loopback,
        dashboard_address=f"{loopback}:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, distributed.Client(cluster) as client:
        for op in OPS:
            for axis in (None, (0, 2)):
                lazy = getattr(truesum, op)(da.from_array(x, CHUNKINGS[2]), axis=axis)
                assert_same_bits(client.compute(lazy).result(), expected(op, x, axis=axis))
        lazy, weights = da.from_array(x, 2), make("normal", 30, "float32")
        got = client.compute(truesum.average(lazy, 2, weights, skip_nan=True)).result()
        assert_same_bits(got, expected("average", x, weights, axis=2, skip_nan=True))
        assert_same_bits(
            client.compute(truesum.cumsum(lazy, 0)).result(), expected_prefixes(x, axis=0)
        )


@pytest.mark.parametrize("chunks", [-1, 4])
def test_a_mask_survives_broadcasting(da, chunks):
    x, weights, hidden = cube("float64"), make("normal", 30, "float64"), make("normal", 30, "bool")
    lazy, masked = da.from_array(x, chunks), np.ma.array(weights, mask=hidden)
    for axis in (0, 2):
        want = expected("dot", x, weights, axis=axis, where=~hidden)
        check(truesum.dot(lazy, masked, axis=axis), want)
        check(truesum.dot(da.from_array(masked, 7), lazy, axis=axis), want)
    where = np.ma.array(np.ones(30, bool), mask=hidden)
    check(truesum.mean(lazy, where=where), expected("mean", x, where=~hidden))


def test_many_outputs_from_operands_that_both_broadcast(da):
    x, y = make("normal", 400, "float32").reshape(200, 1, 2), make("normal", 200, "float32")
    lazy = truesum.dot(da.from_array(x, (200, (0, 1), 1)), y.reshape(100, 2), axis=2)
    check(lazy, np.asarray(truesum.dot(x, y.reshape(100, 2), axis=2)))


def test_where_on_chunks_of_unknown_size_gives_a_scalar(da):
    lazy = da.arange(10.0, chunks=4)
    chosen = lazy[lazy > 2]
    result = truesum.mean(chosen, where=chosen < 6).compute()
    assert type(result) is np.float64 and result == 4
    with pytest.raises(ValueError, match="does not broadcast"):
        truesum.sum(lazy[:1], where=lazy > 2)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        truesum.dot(chosen, chosen)


@pytest.mark.parametrize("key_shape", [(7,), (6, 7, 1)])
@pytest.mark.parametrize("dtype", ["float32", "int16", "complex128"])
def test_chunking_changes_no_bit_of_a_keyed_sum(da, dtype, key_shape):
    x, keys = cube(dtype)[..., :2], random_keys(key_shape, 4) - 1
    target, options = make("normal", 48, dtype).reshape(6, 4, 2), {"axis": 1, "where": keys >= 0}
    target[0] = -0.0
    sums, means = (expected_groups(op, x, keys, 4, **options) for op in ("sum", "mean"))
    added = expected_index_add(target, keys, x, **options)
    for chunks in (-1, (4, 3, 1), (6, (2, 0, 5), 2)):
        lazy, lazy_keys = da.from_array(x, chunks), da.from_array(keys, 5)
        check(truesum.group_sum(lazy, keys, 4, **options), sums)
        check(truesum.group_mean(lazy, lazy_keys, 4, axis=-2, where=lazy_keys >= 0), means)
        for start in (target, da.from_array(target, 3)):
            check(truesum.index_add(start, lazy_keys, lazy, **options), added)


def test_many_groups_keep_each_task_small(da, monkeypatch):
    monkeypatch.setattr(need("truesum._routes.dask"), "_may_need_accumulators", lambda *_: True)
    groups = 140_000
    x, keys = whole_numbers(3000), random_keys(3000, groups).astype(np.uint32)
    lazy, want = da.from_array(x, 2000), whole_sums(x, keys, groups)
    sums = truesum.group_sum(lazy, keys, groups)
    assert max(sums.chunks[0]) <= 2**16
    check(sums, want)
    check(truesum.index_add(np.zeros(groups, np.float32), keys, lazy), want)
    small = (keys % 100).astype(np.int8)
    check(truesum.group_sum(lazy, small, groups), whole_sums(x, small, groups))
    for bad in (-1, groups):
        with pytest.raises(ValueError, match=f"is {bad}"):
            truesum.group_sum(lazy, np.where(x == x[5], bad, small.astype(int)), groups).compute()


def test_keyed_sums_of_masked_arrays_and_of_no_groups(da):
    x = np.ma.array([[1, 2], [3, math.nan], [5, 6], [7, 8]], mask=np.eye(4, 2))
    lazy, keys = da.from_array(x, 2), np.ma.array([0, 0, 9, 0], mask=[0, 0, 1, 0])
    check(truesum.group_mean(lazy, keys, 1), np.array([[5.0, 5]]))
    check(truesum.group_sum(lazy, [0, 1, 1, 1], 0, where=False), np.zeros((0, 2)))
    with pytest.raises(ValueError, match="target has masked elements"):
        truesum.index_add(x, keys, lazy).compute()


def test_keys_in_chunks_of_unknown_length(da):
    x, keys = make("wide", 100, "float64"), random_keys(100, 3)
    lazy, lazy_keys = da.from_array(x, 30), da.from_array(keys, 30)
    got = truesum.group_sum(lazy[lazy > 0], lazy_keys[lazy > 0], 3)
    check(got, expected_groups("sum", x, keys, 3, where=x > 0))


def test_bad_keyed_calls_fail_at_once(da):
    lazy, keys = da.ones((4, 2), chunks=2), da.zeros(4, dtype=int)
    for error, message, call in [
        (ValueError, "num_groups must be given", lambda: truesum.group_sum(lazy, keys)),
        (ValueError, "there are 4 keys", lambda: truesum.group_sum(lazy, keys, 1, axis=1)),
        (ValueError, "along axis 0", lambda: truesum.group_sum(lazy, keys, 1, where=[True] * 2)),
        (TypeError, "keys must be integers", lambda: truesum.group_sum(lazy, lazy, 1)),
        (ValueError, "may differ only", lambda: truesum.index_add(np.ones(2), keys, lazy)),
        (TypeError, "compute it first", lambda: truesum.group_sum(np.ones(4), keys)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_query_planning_mode(da, monkeypatch):
    """Dask reads the setting once, so this file runs again. That mode has no boolean indexing."""
    if not hasattr(da, "array_expr_enabled"):
        pytest.skip("this Dask has no query planning for arrays")
    monkeypatch.setenv("DASK_ARRAY__QUERY_PLANNING", "True")
    run(sys.executable, "-c", "import dask.array; assert dask.array.array_expr_enabled()")
    chosen = "not (query_planning or unknown or cluster or prefix or memory)"
    run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", __file__, "-k", chosen)
