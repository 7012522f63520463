"""The benchmark's data, made on the device from fixed seeds."""

import torch

DEVICE = "cuda"


def normal(n: int, dtype: torch.dtype, seed: int = 0) -> torch.Tensor:
    generator = torch.Generator(DEVICE).manual_seed(seed)
    return torch.randn(n, dtype=dtype, device=DEVICE, generator=generator)


def integers(low: int, high: int, n: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    generator = torch.Generator(DEVICE).manual_seed(1)
    return torch.randint(low, high, (n,), dtype=dtype, device=DEVICE, generator=generator)


def _wide(n: int, dtype: torch.dtype) -> torch.Tensor:
    low, high = (-24, 12) if dtype == torch.float16 else (-120, 90)
    powers = ((integers(low, high, n, torch.int32) + 127) << 23).view(torch.float32)
    return (normal(n, torch.promote_types(dtype, torch.float32)) * powers).to(dtype)


def _lognormal(n: int, dtype: torch.dtype) -> torch.Tensor:
    sizes = (5 * normal(n, torch.promote_types(dtype, torch.float32))).exp()
    return sizes.clamp(max=torch.finfo(dtype).max).to(dtype).copysign(normal(n, dtype, seed=2))


def _cancel(n: int, dtype: torch.dtype) -> torch.Tensor:
    half = _wide((n - 3) // 2, dtype)
    left = torch.tensor([1, 2**-24, 2**-100, 0][: n - 2 * len(half)], device=DEVICE).to(dtype)
    generator = torch.Generator(DEVICE).manual_seed(3)
    return torch.cat([half, -half, left])[torch.randperm(n, device=DEVICE, generator=generator)]


def floats(kind: str, n: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    if kind == "task":
        # One draw from the task's ranges of scale and offset.
        return normal(n, dtype).mul_(4.7).add_(35.3)
    recipes = {"normal": normal, "lognormal": _lognormal, "wide": _wide, "cancel": _cancel}
    return recipes[kind](n, dtype)


def any_bits(size: int, dtype: torch.dtype) -> torch.Tensor:
    """`size` bytes of an integer type, or of bool, over its whole range."""
    return integers(0, 2 if dtype == torch.bool else 256, size, torch.uint8).view(dtype)


def needing_fallback(x: torch.Tensor, axis: int) -> torch.Tensor:
    """A copy of a matrix in which no sum along the axis can be certified in floating point.

    The outer pair swamps an interval of the sum, and the inner pair an interval of its errors.
    """
    hard = x.clone()
    terms = hard.movedim(axis, 0)
    terms[0], terms[-1] = 2.0**120, -(2.0**120)
    if len(terms) > 4:
        terms[1], terms[-2] = 2.0**60, -(2.0**60)
    else:
        terms[1] *= 2.0**-60
    return hard


def segment_offsets(layout: str, n: int) -> torch.Tensor:
    """For "even LENGTH", "ragged" (random cuts, 512 apart on average) or "skewed"."""
    if layout.startswith("even"):
        cuts = torch.arange(0, n, int(layout.split()[1]), device=DEVICE)[1:]
    elif layout == "ragged":
        cuts = integers(0, n, n // 512)
    else:
        # Three segments hold 99% of the values.
        large = torch.tensor([n // 2, n // 4 * 3], device=DEVICE)
        cuts = torch.cat([integers(0, n // 100, n // 6400), large])
    ends = torch.tensor([0, n], device=DEVICE)
    return torch.cat([cuts, ends]).sort().values.to(torch.int32)


def gpt2_gradients(dtype: torch.dtype) -> list[torch.Tensor]:
    """The 148 tensors of GPT-2 small."""
    width = 768
    norm = [(width,), (width,)]
    layer: list[tuple[int, ...]] = [*norm, *norm]
    for inputs, outputs in (1, 3), (1, 1), (1, 4), (4, 1):
        layer += [(inputs * width, outputs * width), (outputs * width,)]
    shapes = [(50257, width), (1024, width), *layer * 12, *norm]
    return [normal(torch.Size(s).numel(), dtype, i).view(s) for i, s in enumerate(shapes)]
