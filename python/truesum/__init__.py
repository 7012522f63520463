"""The exact sum, rounded once, on CPUs and NVIDIA GPUs."""

import importlib as _importlib
import typing as _typing

from . import _native
from ._accumulator import Accumulator
from ._functions import (
    average,
    cumsum,
    dot,
    group_mean,
    group_sum,
    index_add,
    mean,
    nanmean,
    nanstd,
    nansum,
    nanvar,
    norm,
    segment_sum,
    std,
    sum,
    var,
)
from ._headers import get_include
from ._machine import get_num_threads, info, set_num_threads, tune
from ._native import AxisError

__version__ = _native.VERSION
__all__ = [
    "Accumulator",
    "AxisError",
    "average",
    "cumsum",
    "dot",
    "get_include",
    "get_num_threads",
    "group_mean",
    "group_sum",
    "index_add",
    "info",
    "mean",
    "nanmean",
    "nanstd",
    "nansum",
    "nanvar",
    "norm",
    "segment_sum",
    "set_num_threads",
    "std",
    "sum",
    "tune",
    "var",
]

if _typing.TYPE_CHECKING:
    from . import classic as classic
    from . import mpi as mpi
    from . import torch as torch
    from . import xarray as xarray
else:

    def __getattr__(name: str) -> object:
        if name in ("classic", "mpi", "torch", "xarray"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
