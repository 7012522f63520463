"""Dask arrays: lazy, and with bits that no chunking changes."""

import math
import sys

import numpy as np
import pytest
from processes import run

import truesum
from backends import need
from oracle import assert_same_bits, expected, make

pytestmark = pytest.mark.heavy

OPS = ["sum", "mean", "nansum", "nanmean", "norm"]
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


def test_many_outputs_keep_each_task_small(da):
    lazy = truesum.sum(da.ones((2, 3, 7000), chunks=(1, -1, -1)), 0)
    assert math.prod(map(max, lazy.chunks)) <= 2**14
    check(lazy, np.full((3, 7000), 2.0))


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


def test_query_planning_mode(da, monkeypatch):
    """Dask reads the setting once, so this file runs again. That mode has no boolean indexing."""
    if not hasattr(da, "array_expr_enabled"):
        pytest.skip("this Dask has no query planning for arrays")
    monkeypatch.setenv("DASK_ARRAY__QUERY_PLANNING", "True")
    run(sys.executable, "-c", "import dask.array; assert dask.array.array_expr_enabled()")
    chosen = "not (query_planning or unknown or cluster)"
    run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", __file__, "-k", chosen)
