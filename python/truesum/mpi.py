"""Combining accumulators through mpi4py."""

from typing import Any

from ._accumulator import Accumulator, total_of
from ._cuda import empty_words

__all__ = ["all_reduce"]


def all_reduce(acc: Accumulator, comm: Any) -> Accumulator:
    """Replaces acc, on every rank, by the merger of all the ranks' accumulators, and returns it.

    This is one integer all-reduce. An accumulator on a GPU goes by way of the host.
    """
    total = total_of(acc)
    from mpi4py import MPI  # which starts MPI

    merged = empty_words()
    comm.Allreduce([total.read(), MPI.INT64_T], [merged, MPI.INT64_T], MPI.SUM)
    total.write(merged)
    return acc
