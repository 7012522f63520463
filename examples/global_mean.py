"""An area-weighted mean over the ocean, with the same bits on any number of ranks.

mpirun -n 3 python global_mean.py
"""

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import truesum

LATITUDES, LONGITUDES = 180, 360


def make_planet() -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    """The temperature of each cell, the area of each latitude's cells, and which are ocean."""
    rng = np.random.default_rng(0)
    area = np.cos(np.radians(np.linspace(-89.5, 89.5, LATITUDES)))[:, np.newaxis]
    temperature = 260 + 40 * area + rng.standard_normal((LATITUDES, LONGITUDES))
    return temperature, area, rng.random(temperature.shape) < 0.7


def main() -> None:
    comm = MPI.COMM_WORLD
    # Each rank keeps one band of latitudes.
    temperature, area, ocean = (np.array_split(x, comm.size)[comm.rank] for x in make_planet())

    weighted = truesum.Accumulator().add_products(temperature, area, where=ocean)
    weights = truesum.Accumulator().add(np.broadcast_to(area, ocean.shape), where=ocean)
    truesum.mpi.all_reduce(weighted, comm)
    truesum.mpi.all_reduce(weights, comm)
    if comm.rank == 0:
        print(f"{weighted.sum() / weights.sum()!r} K over {weights.count} cells")


if __name__ == "__main__":
    main()
