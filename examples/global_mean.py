"""Each month's area-weighted mean sea temperature and its anomaly, from a netCDF file.

NumPy, Dask in any chunks, and MPI on any number of ranks all print the same bits.

    python global_mean.py create sst.nc
    python global_mean.py numpy sst.nc
    python global_mean.py dask sst.nc --chunks 5 37 100
    mpirun -n 3 python global_mean.py mpi sst.nc
"""

import argparse
from collections.abc import Iterable

import netCDF4
import numpy as np

import truesum

SIZES = {"time": 24, "lat": 90, "lon": 180}
BASE_MONTHS = 12  # an anomaly is the difference from the mean of these


def create(path: str) -> None:
    """A warming ocean. Land, and ice that comes and goes, are missing values."""
    rng = np.random.default_rng(0)
    month, lat, _ = np.indices(tuple(SIZES.values()), sparse=True)
    area = np.sin(np.pi * (lat + 0.5) / SIZES["lat"])
    sst = 270 + 30 * area + 0.02 * month + rng.standard_normal(tuple(SIZES.values()))
    land = rng.random(sst.shape[1:]) < 0.3
    with netCDF4.Dataset(path, "w") as file:
        for dim, size in SIZES.items():
            file.createDimension(dim, size)
        file.createVariable("area", "f8", ["lat"])[:] = area.ravel()
        variable = file.createVariable("sst", "f4", tuple(SIZES), fill_value=1e20)
        variable[:] = np.ma.masked_where(land | (sst < 271.35), sst)


def report(means: Iterable[float], base: float) -> None:
    for month, mean in enumerate(means, 1):
        print(f"month {month}: {float(mean)!r} K, anomaly {float(mean - base)!r} K")


def with_numpy(path: str) -> None:
    with netCDF4.Dataset(path) as file:
        sst, area = file["sst"][:].filled(np.nan), file["area"][:].data[:, np.newaxis]
    means = truesum.average(sst, (1, 2), area, skip_nan=True)
    report(means, truesum.average(sst[:BASE_MONTHS], weights=area, skip_nan=True))


def with_dask(path: str, chunks: list[int]) -> None:
    import xarray

    import truesum.xarray  # noqa: F401  (adds the accessor)

    with xarray.open_dataset(path, chunks=dict(zip(SIZES, chunks, strict=True))) as data:
        means = data.sst.truesum.weighted(data.area).mean(["lat", "lon"])
        base = data.sst[:BASE_MONTHS].truesum.weighted(data.area).mean()
        report(means.values, float(base))


def with_mpi(path: str) -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    with netCDF4.Dataset(path) as file:  # each rank reads one band of latitudes
        count = file["area"].size
        band = slice(count * comm.rank // comm.size, count * (comm.rank + 1) // comm.size)
        sst, area = file["sst"][:, band].filled(np.nan), file["area"][band].data[:, np.newaxis]

    def global_mean(x: np.ndarray) -> float:
        is_sea = ~np.isnan(x)
        products = truesum.Accumulator().add_products(x, area, where=is_sea)
        weights = truesum.Accumulator().add(np.broadcast_to(area, x.shape), where=is_sea)
        return truesum.mpi.all_reduce(products, comm).divide(truesum.mpi.all_reduce(weights, comm))

    means, base = [global_mean(month) for month in sst], global_mean(sst[:BASE_MONTHS])
    if comm.rank == 0:
        report(means, base)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("way", choices=["create", "numpy", "dask", "mpi"])
    parser.add_argument("path")
    parser.add_argument("--chunks", nargs=3, type=int, default=[6, 45, 90], metavar=tuple(SIZES))
    given = parser.parse_args()
    if given.way == "dask":
        with_dask(given.path, given.chunks)
    else:
        {"create": create, "numpy": with_numpy, "mpi": with_mpi}[given.way](given.path)


if __name__ == "__main__":
    main()
