"""Combining accumulators through mpi4py."""

import array
from typing import Any

from ._accumulator import Accumulators, totals_of
from ._native import ACC_WORDS

__all__ = ["all_reduce"]


def all_reduce(acc: Accumulators, comm: Any) -> Accumulators:
    """Replaces acc, on every rank, by the merger of all the ranks' accumulators, and returns it.

    acc may be a list, of one length on every rank. This is one integer all-reduce. An accumulator
    on a GPU goes by way of the host.
    """
    totals = totals_of(acc)
    from mpi4py import MPI  # which starts MPI

    message = array.array("q", b"".join(total.read() for total in totals))
    comm.Allreduce(MPI.IN_PLACE, [message, MPI.INT64_T], MPI.SUM)
    for i, total in enumerate(totals):
        total.write(message[i * ACC_WORDS : (i + 1) * ACC_WORDS])
    return acc
