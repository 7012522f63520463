"""The accessor: beside xarray's own methods where those are exact, and else beside the oracle."""

import inspect
import itertools
import math
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest

import oracle
from backends import need

pytestmark = pytest.mark.heavy

SIZES = {"time": 4, "lat": 2, "lon": 4}
DIMS = [None, ..., "time", ["lat"], ("lon", "time"), ["time", "lat", "lon"], [], "absent"]
METHODS = ["sum", "mean", "var", "std", "cumsum"]
TYPES = ["float16", "float32", "float64", "complex64", "bool", "int8", "uint16", "int64"]


@pytest.fixture(autouse=True, scope="module")
def libraries():
    global xr
    xr = need("xarray")
    need("truesum.xarray")
    with need("dask").config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=["memory", "dask", "file"])
def hold(request, tmp_path):
    """Gives a function that puts data into memory, into Dask's chunks or into a lazy file."""
    names = itertools.count()

    def stored(data):
        need("netCDF4")
        path = tmp_path / f"{next(names)}.nc"
        data.to_netcdf(path, auto_complex=True)
        opener = xr.open_dataset if isinstance(data, xr.Dataset) else xr.open_dataarray
        return opener(path, cache=False, auto_complex=True)

    def chunked(data):
        return data.chunk(dict.fromkeys(data.dims, 3))

    return {"memory": lambda data: data, "dask": chunked, "file": stored}[request.param]


def field(dtype="float64"):
    """Small whole numbers. Any NaNs leave a row with none, and others with a few."""
    values = np.random.default_rng(1).integers(0, 4, tuple(SIZES.values())).astype(dtype)
    if values.dtype.kind == "c":
        values += 1j * values[::-1]
    if values.dtype.kind in "fc":
        values[:, 0, 1] = values[2, 1, :2] = math.nan
    coords = {
        "time": np.arange(4).astype("datetime64[D]").astype("datetime64[ns]"),
        "lat": ("lat", [-30, 60], {"units": "degrees_north"}),
        "cell": (("lat", "lon"), np.arange(8).reshape(2, 4)),
        "height": 2.0,
    }
    return xr.DataArray(values, coords, tuple(SIZES), "tas", {"units": "K"})


def dataset():
    variables = {
        "tas": field("float32"),
        "flipped": field().transpose("lon", "time", "lat"),
        "orography": field("int32").isel(time=0, drop=True),
        "gaps": field().isel(time=2, drop=True),
        "scalar": math.nan,
        "label": ("time", list("abcd")),
    }
    return xr.Dataset(variables, attrs={"title": "a planet"})


def arrays_of(data):
    return dict(data.data_vars) if isinstance(data, xr.Dataset) else {"": data}


def compare(call, data, theirs=None, rounds=False):
    """`call` takes an object or its accessor. xarray gets `theirs`, or else the data in memory.
    If it `rounds`, its last bits may differ."""
    __tracebackhide__ = True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            want = call(data.compute() if theirs is None else theirs).compute()
        except (ValueError, TypeError) as error:
            with pytest.raises(ValueError if isinstance(error, ValueError) else TypeError):
                call(data.truesum).compute()
            return
    got = call(data.truesum).compute()
    for name, wanted in arrays_of(want).items():
        ours = arrays_of(got)[name]
        assert ours.dtype == wanted.dtype
        if rounds and ours.dtype.kind in "fc":
            slack = 16 * np.finfo(ours.dtype).eps
            finite = np.where(np.isinf(wanted), math.nan, wanted)  # where ddof leaves no terms
            np.testing.assert_allclose(ours, finite, rtol=slack, atol=slack)
            wanted.variable.data = ours.data
    xr.testing.assert_identical(got, want)


def reducer(method, *arguments, **options):
    return lambda data: getattr(data, method)(*arguments, **options)


def rounds(method):
    return method in ("var", "std")


@pytest.mark.parametrize("method", [*METHODS, "weighted.sum", "weighted.mean"])
def test_the_signatures_are_xarrays(method):
    def parameters(owner):
        if "." in method:
            owner = owner.weighted(field().fillna(0))
        signature = inspect.signature(getattr(owner, method.split(".")[-1]))
        return [(p.name, p.kind, p.default) for p in signature.parameters.values()]

    for data in (field(), dataset()):
        assert parameters(data.truesum) == parameters(data)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("make", [field, dataset])
def test_dimensions(hold, make, method):
    data = hold(make())
    for dim, skipna in itertools.product(DIMS, [None, False]):
        compare(reducer(method, dim, skipna=skipna), data, rounds=rounds(method))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", TYPES)
def test_types(dtype, method):
    if dtype == "complex64" and rounds(method):
        with pytest.raises(TypeError, match="complex"):
            getattr(field(dtype).truesum, method)()
        return
    for dim, skipna in itertools.product([None, "time"], [None, True, False]):
        inexact = rounds(method) or (dtype, method) == ("complex64", "mean")
        compare(reducer(method, dim, skipna=skipna), field(dtype), rounds=inexact)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int8"])
def test_min_count(hold, dtype):
    data = hold(field(dtype))
    for dim, skipna, least in itertools.product([None, "time"], [None, True, False], [0, 1, 4, 27]):
        compare(reducer("sum", dim, skipna=skipna, min_count=least), data)


def test_min_count_counts_infinities(hold):
    data = hold(xr.DataArray([[math.inf, 1], [math.inf, math.nan]], dims=("a", "b")))
    compare(reducer("sum", "b", min_count=2), data)


@pytest.mark.parametrize("ddof", [1, 3, 4])
def test_ddof(hold, ddof):
    for method in ("var", "std"):
        compare(reducer(method, "time", ddof=ddof), hold(dataset()), rounds=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("make", [field, dataset])
def test_attributes_and_further_arguments(make, method):
    for default, keep_attrs in itertools.product(["default", True, False], [None, True, False]):
        with xr.set_options(keep_attrs=default):
            compare(reducer(method, "lon", keep_attrs=keep_attrs), make(), rounds=rounds(method))
    for options in (
        {"dim": "time", "keepdims": True},
        {"keepdims": True},
        {"axis": 1},
        {"axis": 1, "dim": "lat"},
        {"dim": "time", "dtype": "float32"},
        {"dim": "time", "unknown": 1},
    ):
        compare(reducer(method, **options), make(), rounds=rounds(method))


@pytest.mark.parametrize("method", METHODS)
def test_odd_shapes_and_indexes(method):
    for data in (field()[:0], field()[:1], field()[0, 1, 0], field().stack(point=["lat", "lon"])):
        for dim in (None, "time", "point"):
            compare(reducer(method, dim), data, rounds=rounds(method))


@pytest.mark.parametrize("method", METHODS)
def test_variables_that_hold_no_numbers(hold, method):
    need("cftime")
    dates = field().time.variable.to_base_variable()
    noleap = xr.date_range("2000", periods=4, calendar="noleap", use_cftime=True).values
    for other in (dates, dates - dates[0], ("time", noleap), ("lat", ["south", "north"])):
        data = hold(dataset().assign(other=other))
        for dim in ("time", "lat"):
            compare(reducer(method, dim), data, data, rounds=rounds(method))


def test_nullable_integers():
    data = xr.DataArray(need("pandas").array([2**53 + 1, None, 2], "Int64"), dims="a").truesum
    assert data.sum().item() == 2**53 + 3
    assert data.sum(skipna=False).isnull() and data.sum(min_count=3).isnull()
    assert data.sum(min_count=2).notnull()


def test_numbers_as_objects_are_refused():
    with pytest.raises(TypeError, match="astype"):
        field().astype(object).truesum.sum()


def weight_arrays():
    along = xr.DataArray([1.0, 0.5], {"lat": [-30, 60]}, name="w", attrs={"units": "m2"})
    return [
        along,
        along[::-1],
        along.drop_vars("lat"),
        along.assign_coords(lat=[60, 75]),  # only one latitude is shared
        along.assign_coords(lat=[0, 1]),
        along.assign_coords(height=10.0, depth=5, name=("lat", ["s", "n"])),
        along * [1, -2],  # which add up to 0
        along[0],
        xr.DataArray(np.arange(8.0).reshape(4, 2), dims=("lon", "lat")),
        xr.DataArray(np.arange(6.0).reshape(3, 2), {"region": list("abc")}, ("region", "lat")),
        xr.DataArray([1.0, 2, 3], dims="lat"),
        xr.DataArray([1.0, math.nan], dims="lat"),
    ]


def weigher(weights, method, *arguments, **options):
    return lambda data: getattr(data.weighted(weights), method)(*arguments, **options)


@pytest.mark.parametrize("method", ["sum", "mean"])
def test_weights(hold, method):
    data = hold(field())
    for weights in weight_arrays():
        for dim in [None, "lat", "time", ("lon", "lat"), "region", []]:
            compare(weigher(weights, method, dim), data)
        compare(weigher(weights, method, "lat", skipna=False), data)
    everything = [weigher(weight_arrays()[0], method, dim)(data.truesum) for dim in (None, ...)]
    xr.testing.assert_identical(*everything)


@pytest.mark.parametrize("method", ["sum", "mean"])
def test_weights_that_are_lazy(hold, method):
    need("netCDF4")
    for weights in weight_arrays()[3:-2]:
        for data in (field(), field().chunk(time=1), hold(field())):
            compare(weigher(hold(weights), method, "lat"), data, field())


@pytest.mark.parametrize("method", ["sum", "mean"])
def test_a_weighted_dataset(hold, method):
    data = hold(dataset().drop_vars("label").astype(float))
    for dim, keep_attrs in itertools.product([None, "lat", "time"], [None, True, False]):
        compare(weigher(weight_arrays()[0], method, dim, keep_attrs=keep_attrs), data)
        compare(weigher(weight_arrays()[5], method, dim, keep_attrs=keep_attrs), data.tas)
    compare(weigher(weight_arrays()[0], method), dataset())


@pytest.mark.parametrize("dtype", TYPES)
def test_weighted_types(dtype):
    for weight_type in ("bool", "int8", "int64", "float16", "float32", "float64"):
        weights = xr.DataArray([1, 2, 0, 1], dims="lon").astype(weight_type)
        if np.result_type(dtype, weight_type).kind != "b":
            compare(weigher(weights, "mean", "lon"), field(dtype), rounds=True)
        if np.result_type(dtype, weight_type).kind in "fc":
            compare(weigher(weights, "sum", "lon"), field(dtype))


def test_a_weighted_sum_of_integers_has_64_bits():
    data = xr.DataArray(np.int8([100, 100]), dims="a")
    oracle.assert_same_bits(data.truesum.weighted(data).sum().data, np.int64(20000))
    flags = data.astype(bool)  # of which xarray takes the logical or
    oracle.assert_same_bits(flags.truesum.weighted(flags).sum().data, np.int64(2))
    oracle.assert_same_bits(flags.truesum.weighted(flags).mean().data, np.float64(1))


def test_a_weighted_coordinate():
    area = xr.DataArray([1.0, 3.0], {"lat": [0.0, 60.0]})
    assert float(area.lat.truesum.weighted(area.chunk(1)).mean()) == 45


def test_weighted_nullable_integers():
    data = xr.DataArray(need("pandas").array([2**53 + 1, None, 2], dtype="Int64"), dims="time")
    weighted = data.truesum.weighted(xr.DataArray([1, 5, 2], dims="time"))
    assert int(weighted.sum()) == 2**53 + 5 and float(weighted.mean()) == (2**53 + 5) / 3


def test_a_coordinate_that_conflicts_is_dropped():
    data = xr.DataArray([1.0, 2.0], {"area": ("y", [5.0, 6.0])}, ["y"])
    weights = xr.DataArray([1.0, 3.0], {"area": ("lat", [7.0, 8.0])}, ["lat"])
    got, want = (x.weighted(weights).sum("lat") for x in (data.truesum, data))
    xr.testing.assert_identical(got, want)


def test_bad_weights():
    with pytest.raises(ValueError, match="must be a DataArray"):
        field().truesum.weighted(np.ones(2))
    lazy = field().truesum.weighted(weight_arrays()[-1].chunk()).mean()
    with pytest.raises(ValueError, match="missing values"):
        lazy.compute()
    with xr.set_options(arithmetic_join="exact"), pytest.raises(ValueError, match="exact"):
        field().truesum.weighted(weight_arrays()[3]).sum()


def exact_variance(terms, ddof):
    count = len(terms)
    spread = count * oracle.exact_dot(terms, terms) - oracle.exact_sum(terms) ** 2
    return spread / (count * (count - ddof))


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_hard_data(hold, dtype, kind):
    x = oracle.make(kind, 5 * 14, dtype).reshape(5, 14)
    x[1, 3] = math.nan
    w = oracle.make("lognormal", 14, "float64")
    data = hold(xr.DataArray(x, dims=("a", "b"))).truesum
    weighted = data.weighted(xr.DataArray(w, dims="b"))
    rows = [(row[row == row], w[row == row]) for row in x]
    products = [oracle.exact_dot(weights, terms.astype(float)) for terms, weights in rows]
    means = [top / oracle.exact_sum(row[1]) for top, row in zip(products, rows, strict=True)]
    variances = [exact_variance(terms, 1) for terms, _ in rows]
    prefixes = [oracle.expected("nansum", x[:, : i + 1], axis=1) for i in range(14)]

    for got, want in [
        (data.sum(), oracle.expected("nansum", x)),
        (data.mean("a"), oracle.expected("nanmean", x, axis=0)),
        (data.cumsum("b"), np.stack(prefixes, 1)),
        (data.var("b", ddof=1), np.array([oracle.rounded(v, dtype) for v in variances], dtype)),
        (
            data.std("b", ddof=1),
            np.array([oracle.rounded_sqrt(v, dtype) for v in variances], dtype),
        ),
        (weighted.sum("b"), [oracle.rounded(total, "float64") for total in products]),
        (weighted.mean("b"), [oracle.rounded(mean, "float64") for mean in means]),
    ]:
        oracle.assert_same_bits(got.values, want)


def summed_areas(x, op):
    want = np.empty_like(x)
    for i, j in np.ndindex(x.shape[0], x.shape[2]):
        want[i, :, j] = oracle.expected(op, x[: i + 1, :, : j + 1], axis=(0, 2))
    return want


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128"])
def test_a_cumsum_over_two_dimensions_is_rounded_once(dtype, kind):
    x = oracle.make(kind, 6 * 2 * 7, dtype).reshape(6, 2, 7)
    for data in (xr.DataArray(x, dims=list("abc")), xr.DataArray(x, dims=list("abc")).chunk(4)):
        oracle.assert_same_bits(data.truesum.cumsum(["c", "a"]).values, summed_areas(x, "sum"))


@pytest.mark.parametrize("skipna", [True, False])
def test_extremes_in_a_cumsum_over_two_dimensions(skipna):
    most, inf, nan = sys.float_info.max, math.inf, math.nan
    x = np.array([[most, -most, 5e-324, inf], [most, -most, -0.0, 1], [1, nan, 2, -inf]])[:, None]
    got = xr.DataArray(x, dims=list("abc")).truesum.cumsum(["a", "c"], skipna=skipna)
    oracle.assert_same_bits(got.values, summed_areas(x, "nansum" if skipna else "sum"))


def calls_on_a_large_array():
    along = xr.DataArray(np.ones(256), dims="lat")
    regions = xr.DataArray(np.ones((2, 256)), dims=("region", "lat"))
    return [
        reducer("sum", "time", min_count=1),
        reducer("mean"),
        reducer("std", ["lon", "lat"]),
        weigher(along, "sum", ["lat", "lon"]),
        weigher(regions, "mean", ["lat", "lon"]),
    ]


def test_dask_stays_lazy():
    def refuse(*arguments, **options):
        raise AssertionError("something was computed")

    data = xr.DataArray(need("dask.array").ones((8, 256, 4), chunks=(3, 100, 4)), dims=tuple(SIZES))
    scans = [reducer("cumsum"), reducer("cumsum", "time")]
    with need("dask").config.set(scheduler=refuse):
        for call in [*calls_on_a_large_array(), *scans, weigher(data, "mean", "lat")]:
            assert call(data.truesum).chunks is not None
            assert call(data.to_dataset(name="x").truesum).x.chunks is not None
        assert data.copy(data=np.ones(data.shape)).truesum.weighted(data).sum().chunks is not None


def test_a_file_is_not_loaded(tmp_path):
    with need("netCDF4").Dataset(tmp_path / "large.nc", "w") as file:
        for dim, size in zip(SIZES, (1024, 256, 256), strict=True):
            file.createDimension(dim, size)
        file.createDimension("other", 1)
        file.createVariable("small", "f4", ["other"])[:] = 1
        file.createVariable("lat", "i4", ["lat"])[:] = np.arange(256)
        # Chunks that are never written take no room, and read as NaN.
        x = file.createVariable(
            "x", "f4", tuple(SIZES), chunksizes=(8, 256, 256), fill_value=np.nan
        )
        x[0] = 3
        file.createVariable("w", "f4", ["lon", "time", "lat"], chunksizes=(8, 1024, 256))

    with xr.open_dataset(tmp_path / "large.nc") as data:
        shuffled = xr.DataArray(np.ones(200), {"lat": np.arange(200)[::-1]})
        others = [weigher(shuffled, "mean"), weigher(data.w, "mean")]
        for call in [*calls_on_a_large_array(), *others]:
            tracemalloc.start()
            result = call(data.x.truesum)
            untouched = data.truesum.sum("other")
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < data.x.nbytes / 2
            assert result.values.flat[0] in (0, 3, 3 * 256 * 256)
        assert untouched.x[0, 0, 0] == 3 and np.isnan(untouched.x[1, 0, 0])


def test_only_importing_the_module_needs_xarray():
    program = """
import sys, truesum
assert "xarray" not in sys.modules
truesum.xarray
assert sys.modules["xarray"].DataArray([1, 2]).truesum.sum() == 3
"""
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True)
