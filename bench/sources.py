"""Sums of Arrow columns and of arrays on disk, beside their libraries' own, on one thread.

Prints the tables of docs/sources.md: the least CPU time of several calls, with the files cached.
"""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
import zarr

import truesum

ROWS = 10_000_000
FIELD, CHUNKS = (1024, 180, 360), (8, 180, 360)


def milliseconds(call: Callable[[], Any], repeats: int) -> str:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return f"{1000 * min(times):.1f}"


def own_sum(x: Any) -> Any:
    return pc.sum(x) if isinstance(x, pa.ChunkedArray) else x.sum()


def columns(rng: np.random.Generator) -> Iterator[tuple[str, Any]]:
    floats, ints = rng.standard_normal(ROWS), rng.integers(0, 2**40, ROWS)
    nulls = rng.random(ROWS) < 0.1
    gappy = pa.array(floats, mask=nulls)
    yield "pyarrow, float64", pa.array(floats)
    yield "pyarrow, float64 with nulls", gappy
    yield "pyarrow, int64 with nulls", pa.array(ints, mask=nulls)
    yield "pyarrow, bool with nulls", pa.array(floats > 0, mask=nulls)
    for size in (100_000, 100):
        chunks = [gappy[start : start + size] for start in range(0, ROWS, size)]
        yield f"pyarrow, float64 with nulls, in chunks of {size:,}", pa.chunked_array(chunks)
    yield "polars, float64", pl.Series(floats)
    yield "polars, float64 with nulls", pl.Series(gappy)
    yield "pandas, Int64 with nulls", pd.Series(pd.arrays.IntegerArray(ints, nulls))


def stored(rng: np.random.Generator, folder: Path) -> Iterator[tuple[str, Any]]:
    field = rng.normal(280, 20, FIELD).astype(np.float32)
    path = folder / "field.nc"
    xr.DataArray(field, name="t").to_netcdf(path, encoding={"t": {"chunksizes": CHUNKS}})
    with h5py.File(path) as file:
        yield "h5py", file["t"]
    with netCDF4.Dataset(path) as file:
        yield "netCDF4", file["t"]
    with xr.open_dataarray(path, cache=False) as lazy:
        yield "xarray", lazy
    yield "zarr, compressed", zarr.create_array(folder / "field.zarr", data=field, chunks=CHUNKS)


def main() -> None:
    truesum.set_num_threads(1)
    rng = np.random.default_rng(0)
    print("| Column | `truesum.nansum` | Its own `sum` |\n|---|---|---|")
    for name, x in columns(rng):
        calls = [functools.partial(add, x) for add in (truesum.nansum, own_sum)]
        print(f"| {name} | {' | '.join(milliseconds(call, 7) for call in calls)} |")
    print(
        "\n| Array | `truesum.sum` | Load, and `sum` | `truesum.mean(x, 0)` | Load, and `mean(0)` |"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, x in stored(rng, Path(folder)):
            calls = [
                lambda x=x: truesum.sum(x),
                lambda x=x: np.asanyarray(x[...]).sum(),
                lambda x=x: truesum.mean(x, 0),
                lambda x=x: np.asanyarray(x[...]).mean(0),
            ]
            print(f"| {name} | {' | '.join(milliseconds(call, 3) for call in calls)} |")


if __name__ == "__main__":
    main()
