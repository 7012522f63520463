"""Arrays on disk: the bits of the loaded array, from whole chunks that are each read once."""

import contextlib
import itertools
import math

import numpy as np
import pytest
from blockwise import REDUCTIONS, check_same, peak_of

import oracle
import truesum
from backends import need
from truesum._sources import stored, tiling

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.filterwarnings("ignore:numpy.ndarray size changed"),
]

KINDS = ["h5py", "zarr", "netCDF4", "xarray"]
SHAPE = (13, 7, 10)
AXES = [None, 0, 1, -1, (0, 2), (1, 2), ()]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(tiling, "BLOCK_BYTES", 256)
    monkeypatch.setattr(tiling, "_RUN_BYTES", 32)


@pytest.fixture
def store(tmp_path):
    """Writes an array, and opens it again. Its axes are named from the last."""
    paths = (tmp_path / str(number) for number in itertools.count())

    def in_netcdf(path, x, chunks, **attributes):
        file = files.enter_context(need("netCDF4").Dataset(path, "w"))
        dims = [file.createDimension(f"d{x.ndim - a}", n) for a, n in enumerate(x.shape)]
        variable = file.createVariable("x", x.dtype, dims, chunksizes=chunks)
        variable[...] = x
        variable.setncatts(attributes)
        return variable

    def write(kind, x, chunks=None, **attributes):
        path = next(paths)
        if kind == "h5py":
            file = files.enter_context(need("h5py").File(path, "w"))
            return file.create_dataset("x", data=x, chunks=chunks)
        if kind == "zarr":
            return need("zarr").create_array(path, data=x, chunks=chunks or "auto")
        if kind == "netCDF4":
            return in_netcdf(path, x, chunks, **attributes)
        xr = need("xarray")
        need("netCDF4")
        array = xr.DataArray(x, dims=[f"d{x.ndim - a}" for a in range(x.ndim)], name="x")
        array.to_netcdf(path, encoding={"x": {"chunksizes": chunks, **attributes}})
        return files.enter_context(xr.open_dataarray(path))

    with contextlib.ExitStack() as files:
        yield write


def field(dtype="float64", seed=0, kind="lognormal"):
    return oracle.make(kind, math.prod(SHAPE), dtype, seed).reshape(SHAPE)


@pytest.mark.parametrize("chunks", [None, (3, 4, 5), (13, 2, 1)])
@pytest.mark.parametrize("kind", KINDS)
def test_against_the_oracle(store, small_blocks, kind, chunks):
    x = field("float32", kind="cancel")
    on_disk = store(kind, x, chunks)
    for op, axis in zip(itertools.cycle(["sum", "mean", "norm"]), AXES):
        want = oracle.expected(op, x, axis=axis)
        oracle.assert_same_bits(getattr(truesum, op)(on_disk, axis=axis), want)


@pytest.mark.parametrize("dtype", ["bool", "int8", ">i8", "uint64", "float16", ">f4", "complex128"])
def test_every_kind_of_type(store, small_blocks, dtype):
    x = field(np.dtype(dtype).name).astype(dtype)
    on_disk = store("h5py", x, (4, 4, 4))
    for op, axis in itertools.product(["sum", "mean", "cumsum"], [None, 0, 2]):
        check_same(lambda x, op=op, axis=axis: getattr(truesum, op)(x, axis), [on_disk], [x])


def calls_along(axis):
    yield from (
        lambda x, y, w, op=op: getattr(truesum, op)(x, axis=axis, where=w, keepdims=True)
        for op in REDUCTIONS
    )
    yield lambda x, y, w: truesum.nanvar(x, axis, correction=1, dtype="float32")
    yield lambda x, y, w: truesum.norm(x, ord=1, axis=axis)
    yield lambda x, y, w: truesum.dot(x, y, axis=(0, 1, 2) if axis is None else axis, skip_nan=True)
    yield lambda x, y, w: truesum.average(x, axis, y, where=w)
    yield lambda x, y, w: truesum.average(np.ones(SHAPE), axis, y, where=w)
    if not isinstance(axis, tuple):
        yield lambda x, y, w: truesum.cumsum(x, axis)
        yield lambda x, y, w: truesum.cumsum(x, axis, skip_nan=True, dtype="float32")
    if isinstance(axis, int):
        n, shape = SHAPE[axis], [3 if a == axis % 3 else n for a, n in enumerate(SHAPE)]
        yield lambda x, y, w: truesum.average(x, axis, np.arange(n))
        yield lambda x, y, w: truesum.group_mean(x, np.arange(n) % 2, axis=axis, where=w)
        yield lambda x, y, w: truesum.index_add(-np.zeros(shape), [0] * n, x, axis=axis)
    if axis is None:
        yield lambda x, y, w: truesum.segment_sum(x, [1, 1, 6, 12])
        yield lambda x, y, w: truesum.Accumulator().add(x, where=w, skip_nan=True)
        yield lambda x, y, w: truesum.Accumulator().add_products([x, y], [y, y], skip_nan=True)


@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_every_function(store, monkeypatch, kind, axis):
    monkeypatch.setattr(tiling, "BLOCK_BYTES", 1500)
    x, y, where = field(), field("float32", 1), field("bool")[0]
    x[9, 2, 3], x[2, 6, 9] = np.nan, np.inf
    if kind == "netCDF4":
        x, y = np.ma.masked_where(field("bool", 2), x), np.ma.masked_greater(y, 100)
    on_disk = store(kind, x, (5, 4, 6)), store(kind, y, (7, 7, 5)), store("h5py", where)
    for call in calls_along(axis):
        check_same(call, on_disk, (x, y, where))


def test_keys_and_masks_on_disk(store, small_blocks):
    rng = np.random.default_rng(0)
    x = np.ma.masked_greater(oracle.make("wide", 1500, "float64").reshape(500, 3), 1e200)
    target = np.array([[-0.0, np.nan, 1], [2, 3, 4], [-0.0, 5, 6]])
    for shape in [(500,), (500, 3)]:
        keys, where = np.ma.masked_equal(rng.integers(0, 3, shape), 2), rng.random(shape) < 0.7
        on_disk = store("netCDF4", x), store("netCDF4", keys), store("h5py", where)
        for call in (
            lambda x, keys, where: truesum.group_mean(x, keys, where=where),
            lambda x, keys, where: truesum.index_add(target, keys, x, where=where),
        ):
            check_same(call, on_disk, (x, keys, where))
    out = target.copy()
    with pytest.raises(ValueError, match="3 groups"):
        truesum.index_add(out, np.arange(500) // 150, on_disk[0], out=out)
    oracle.assert_same_bits(out, target)


def test_packed_values_are_those_that_the_library_gives(store, small_blocks):
    raw = field("int16")
    variable = store(
        "netCDF4", raw, (3, 4, 5), scale_factor=np.float32(0.1), valid_max=np.int16(9000)
    )
    assert variable[:].mask.any() and variable[:].dtype == np.float32
    check_same(lambda x: truesum.mean(x, 0), [variable], [variable[:]])
    variable.set_auto_maskandscale(False)
    check_same(truesum.sum, [variable], [raw])
    gappy = np.where(raw > 9000, np.nan, raw / 7)
    lazy = store("xarray", gappy, (3, 4, 5), dtype="int16", scale_factor=0.5, _FillValue=-32768)
    check_same(lambda x: truesum.nanmean(x, 0), [lazy], [lazy.compute().values])


def test_lazy_xarray_data_stays_on_disk(store, small_blocks):
    x = field()
    lazy = store("xarray", x, (3, 4, 5))
    for part, loaded in [(lazy, x), (lazy.variable, x), (lazy[2::2, [5, 1]].T, x[2::2, [5, 1]].T)]:
        check_same(lambda x: truesum.sum(x, 1), [part], [loaded])
        assert not getattr(part, "variable", part)._in_memory
    with pytest.raises(ValueError, match="would pair the dimensions"):
        truesum.dot(lazy, lazy[:, 0, 0][:10], axis=0)
    need("dask")
    for other in (lazy.compute(), lazy.chunk(4)):
        assert type(truesum.sum(other)) is np.float64
        check_same(truesum.sum, [other], [x])


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
@pytest.mark.parametrize("kind", ["h5py", "netCDF4", "xarray"])
def test_scalar_and_empty_datasets(store, kind, shape):
    x = np.full(shape, 2.5, "float32")
    for call in (
        truesum.sum,
        truesum.cumsum,
        lambda x: truesum.mean(x, -1),
        lambda x: truesum.Accumulator().add(x),
    ):
        check_same(call, [store(kind, x)], [x])


def test_what_is_not_numbers_is_refused(store):
    for x in (np.array([b"1"]), np.zeros(2, "i4,f4"), need("h5py").Empty("f4")):
        with pytest.raises(TypeError):
            truesum.sum(store("h5py", x))


@pytest.mark.parametrize("axis", [None, 1])
def test_out_may_be_on_disk_or_of_another_library(store, small_blocks, axis):
    x = field()
    for function in (truesum.cumsum, lambda x, axis, out=None: truesum.sum(x, axis, out=out)):
        want = np.asarray(function(x, axis))
        for source, kind in itertools.product([x, store("h5py", x)], ["h5py", "netCDF4"]):
            out = store(kind, np.zeros_like(want))
            assert function(source, axis, out=out) is out
            oracle.assert_same_bits(out[...], want)
        out = np.zeros_like(want)
        function(store("h5py", x), axis, out=memoryview(out))
        oracle.assert_same_bits(out, want)
    with pytest.raises(TypeError, match="out is float32"):
        truesum.cumsum(x, 0, out=store("h5py", field("float32")))


@pytest.mark.parametrize("axis", [None, 0, 2])
@pytest.mark.parametrize("function", [truesum.sum, truesum.cumsum])
@pytest.mark.parametrize("kind", KINDS)
def test_each_chunk_is_read_once(store, monkeypatch, kind, function, axis):
    monkeypatch.setattr(tiling, "BLOCK_BYTES", 1100)
    chunks, reads = (3, 4, 5), np.zeros(SHAPE, int)
    source = stored.LazyVariable if kind == "xarray" else stored.Stored
    read = source.read

    def counted(self, index):
        assert all(span.start % size == 0 for span, size in zip(index, chunks, strict=True))
        assert reads[index].size < reads.size / 4
        reads[index] += 1
        return read(self, index)

    monkeypatch.setattr(source, "read", counted)
    function(store(kind, field(), chunks), axis)
    assert (reads == 1).all()


@pytest.mark.parametrize("chunks", [None, (8, 128, 128)])
@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_flat(store, kind, chunks):
    shape = (2048, 128, 128)
    x = store(kind, np.broadcast_to(np.float32(1), shape), chunks)
    for call, want in [
        (lambda: truesum.sum(x), math.prod(shape)),
        (lambda: truesum.var(x, 0, correction=0), 0),
        (lambda: truesum.dot(x, x, axis=(1, 2)), 128 * 128),
        (lambda: truesum.group_sum(x, np.arange(2048) % 2), 1024),
        (lambda: truesum.Accumulator().add(x).sum(), math.prod(shape)),
    ]:
        got, size = peak_of(call)
        assert np.all(got == want) and size < 4 * math.prod(shape) / 4


def test_a_scan_from_disk_to_disk_is_flat(store):
    ones = np.broadcast_to(1.0, (1 << 10, 1 << 14))
    x, out = store("h5py", ones, (16, 1 << 12)), store("h5py", ones)
    assert peak_of(lambda: truesum.cumsum(x, 0, out=out))[1] < ones.nbytes / 4
    assert out[:, -1].tolist() == list(range(1, len(ones) + 1))


def test_one_total_beyond_doubles_costs_little_memory(tmp_path):
    x = np.random.default_rng(0).standard_normal((40, 300, 400))
    x[:, 5, 5] *= 1e-200
    weights = np.ma.masked_less(x[:, :1], -1)
    with need("h5py").File(tmp_path / "x.h5", "w") as file:
        stored = file.create_dataset("x", data=x, chunks=(1, 300, 400))
        got, peak = peak_of(lambda: truesum.std(stored, 0))
        products = truesum.dot(stored, weights, axis=0)
    oracle.assert_same_bits(got, truesum.std(x, 0))
    oracle.assert_same_bits(products, truesum.dot(x, weights, axis=0))
    assert peak < 1152 * got.size
