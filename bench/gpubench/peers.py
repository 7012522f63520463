"""Other people's sums, each as a function that prepares a call. An absent library raises there."""

import ctypes
import functools
import importlib
import runpy
from pathlib import Path
from typing import Any

import torch

from .timing import Call, Candidate

CUB_MODES = ["CUB default", "CUB atomic", "CUB reproducible"]
# A block's threads, the 16-byte loads of each, and its KiB of shared memory. Hopper holds six
# blocks of 33 KiB, or four of 46: with few loads in flight, a dirty cache is read fastest.
FLOOR_SHAPES = [(256, 1, 33), (256, 2, 46), (256, 1, 0), (256, 2, 0), (512, 4, 0), (512, 8, 0)]


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


@functools.cache
def library(path: Path) -> ctypes.CDLL:
    """bench/peers.cu, compiled."""
    loaded = ctypes.CDLL(str(path.resolve()))
    loaded.peers_describe.restype = ctypes.c_char_p
    _check(loaded, loaded.peers_start())
    return loaded


def _check(loaded: ctypes.CDLL, error: int) -> None:
    if error:
        raise RuntimeError(loaded.peers_describe(error).decode())


def _native(path: Path, name: str, *arguments: Any) -> Call:
    """A call of one of the library's functions, which gives back its last argument."""
    loaded = library(path)
    function = getattr(loaded, name)
    raw = [ctypes.c_void_p(a.data_ptr()) if torch.is_tensor(a) else a for a in arguments]

    def call() -> Any:
        _check(loaded, function(*raw))
        return arguments[-1]

    return call


def _count(x: torch.Tensor) -> int:
    if x.numel() >= 1 << 31:
        raise ValueError("CUB is built here with a 32-bit count")
    return x.numel()


def floor(path: Path, x: torch.Tensor) -> list[Candidate]:
    vectors = ctypes.c_int64(x.nbytes // 16)
    return [
        Candidate(
            f"read floor/{threads}x{loads} {kib} KiB {policy}",
            functools.partial(
                _native, path, "peers_floor", threads, loads, kib << 10, evict, x, vectors
            ),
        )
        for threads, loads, kib in FLOOR_SHAPES
        for evict, policy in enumerate(["plain", "evict-first"])
    ]


def cub(path: Path, mode: str, x: torch.Tensor) -> Call:
    name = f"peers_cub_{type_name(x.dtype)}"
    return _native(path, name, CUB_MODES.index(mode), x, _count(x), x.new_empty(()))


def size_switched(path: Path, x: torch.Tensor) -> Call:
    return _native(path, "peers_size_switched", x, _count(x), x.new_empty(()))


def cub_segments(path: Path, x: torch.Tensor, offsets: torch.Tensor) -> Call:
    count = len(offsets) - 1
    name = f"peers_segments_{type_name(x.dtype)}"
    return _native(path, name, x, offsets, count, x.new_empty(count))


def cupy(x: torch.Tensor, axis: int | None = None) -> Call:
    if x.dtype == torch.bfloat16:
        importlib.import_module("ml_dtypes")  # CuPy takes the type from there
    return functools.partial(importlib.import_module("cupy").from_dlpack(x).sum, axis=axis)


def jax(x: torch.Tensor) -> Call:
    """JAX works on a stream of its own. DLPack orders it with ours, and both waits are timed."""
    module = importlib.import_module("jax")
    total = module.jit(module.numpy.sum)
    return lambda: torch.from_dlpack(total(module.dlpack.from_dlpack(x)))


def triton(x: torch.Tensor) -> Call:
    module = importlib.import_module(".triton_sum", __package__)
    return functools.partial(module.chunked_atomic, x, x.new_empty(1))


@functools.cache
def _entry_point(path: Path) -> Any:
    return runpy.run_path(str(path))["custom_kernel"]


def submission(path: Path, x: torch.Tensor) -> Call:
    return functools.partial(_entry_point(path), (x, x.new_empty(1)))
