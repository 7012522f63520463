"""What the tests of Arrow's columns and of arrays on disk share."""

import tracemalloc

import numpy as np

import oracle
import truesum

REDUCTIONS = ["sum", "mean", "nansum", "nanmean", "norm", "var", "std", "nanvar", "nanstd"]


def peak_of(call):
    """Of a second call, so that imports and caches do not count."""
    call()
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def check_same(call, sources, loaded):
    """The other files compare arrays in memory with the oracle."""
    __tracebackhide__ = True
    got, want = call(*sources), call(*loaded)
    if isinstance(want, truesum.Accumulator):
        assert got.to_bytes() == want.to_bytes()
    else:
        assert not isinstance(got, np.ma.MaskedArray)
        oracle.assert_same_bits(got, want)
