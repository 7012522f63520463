"""Reductions as programs call them, and random ones."""

import math
import random
from collections.abc import Iterator

import torch

from .reduction import DEVICE, Reduction

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# One core takes arrays an eighth the size, and random ones that mostly fit its cache.
SHRINK = 1 if DEVICE == "cuda" else 8
LOG_ELEMENTS = (18, 26) if DEVICE == "cuda" else (15, 23)


def _normal(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    return torch.randn(shape, device=DEVICE).to(dtype)


def _in_models(dtype: torch.dtype) -> Iterator[Reduction]:
    def batch(count: int, *shape: int) -> torch.Tensor:
        return _normal(dtype, count // SHRINK, *shape)

    for side, channels in (112, 32), (14, 1024), (7, 2048):
        images = batch(256, channels, side, side)
        yield Reduction("batch norm", images, (0, 2, 3), "mean")
    yield Reduction("pooling", images, (2, 3), "mean")
    images = images.contiguous(memory_format=torch.channels_last)
    yield Reduction("batch norm, channels last", images, (0, 2, 3), "mean")
    yield Reduction("group norm", batch(64, 32, 10, 64, 64), (2, 3, 4), "mean")
    hidden = batch(16, 1024, 4096)
    yield Reduction("bias gradient", hidden, (0, 1))
    yield Reduction("RMS norm", hidden, (2,), "norm")
    yield Reduction("shifted tokens", hidden[:, 1:, :-1], (0, 1, 2))
    yield Reduction("experts", batch(8192, 4, 2048), (1,))
    yield Reduction("attention heads", batch(16, 1024, 32, 128).transpose(1, 2), (3,), "norm")
    yield Reduction("vocabulary", batch(1024, 50257), (1,))
    yield Reduction("one token", _normal(dtype, 4, 8192), (1,), "mean")
    yield Reduction("small batch", _normal(dtype, 256, 1024), (0,))
    points = batch(1 << 24, 3)
    yield Reduction("centroid", points, (0,), "mean")
    yield Reduction("lengths", points, (1,), "norm")
    losses = batch(8192, 8192)
    yield Reduction("masked rows", losses, (1,), other=losses < 1)
    yield Reduction("masked loss", losses, (0, 1), other=losses < 1)
    tokens = batch(256, 256, 1024)
    yield Reduction("masked pooling", tokens, (1,), other=tokens[..., :1] < 1)


def _in_science() -> Iterator[Reduction]:
    field = _normal(torch.float32, 64 // SHRINK, 721, 1440)
    weights = _normal(torch.float32, 721, 1).abs()
    yield Reduction("area weights", field, (1, 2), "dot", weights)
    yield Reduction("time mean", field.double(), (0,), "mean")
    yield Reduction("zonal mean", field, (2,), "mean", dtype=torch.float64)
    table = _normal(torch.float32, 16384 // SHRINK, 4096)
    row, column = table[:1].clone(), table[:, :1].clone()
    yield Reduction("matrix by vector", table, (1,), "dot", row, None, [lambda: table @ row[0]])
    yield Reduction(
        "vector by matrix", table, (0,), "dot", column, None, [lambda: column.T @ table]
    )
    for axis in 0, 1:
        yield Reduction("gaps", table.masked_fill(table > 1, math.nan), (axis,), "nansum")
        yield Reduction("spectra", torch.complex(table, table.flip(0)), (axis,))
        yield Reduction("counts", (table * 100).long(), (axis,))
        yield Reduction("flags", (table > 0).repeat(4, 1), (axis,))
    pixels = torch.randint(256, (1024 // SHRINK, 256, 256, 3), dtype=torch.uint8, device=DEVICE)
    yield Reduction("colour means", pixels, (0, 1, 2), "mean", dtype=torch.float32)


def in_programs() -> Iterator[Reduction]:
    for dtype in torch.float32, torch.bfloat16:
        yield from _in_models(dtype)
    yield from _in_science()


def _random_shape(rng: random.Random) -> list[int]:
    shares = [rng.expovariate(1) for _ in range(rng.randint(2, 5))]
    log_elements = rng.uniform(*LOG_ELEMENTS) - len(shares)
    logs = [1 + log_elements * share / sum(shares) for share in shares]
    return [rng.choice([1 << round(log), round(2**log), round(2**log) | 1]) for log in logs]


def at_random(seed: int, count: int) -> Iterator[Reduction]:
    """2 to 5 dimensions with odd and even sides, perhaps sliced and permuted, over any axes."""
    rng = random.Random(seed)
    for _ in range(count):
        x = _normal(rng.choice(FLOATS), *_random_shape(rng))
        if rng.random() < 0.4:
            cut = rng.choice([slice(1, None), slice(None, -1), slice(None, None, 2)])
            x = x[(slice(None),) * rng.randrange(x.ndim) + (cut,)]
        if rng.random() < 0.5:
            x = x.permute(rng.sample(range(x.ndim), x.ndim))
        axes = tuple(sorted(rng.sample(range(x.ndim), rng.randint(1, x.ndim))))
        name = f"strides {'x'.join(map(str, x.stride()))}+{x.storage_offset()}"
        yield Reduction(name, x, axes, rng.choice(["sum", "sum", "mean", "norm"]))
