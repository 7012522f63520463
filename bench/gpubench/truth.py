"""True values, by integer arithmetic in PyTorch and Python that shares nothing with truesum."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import torch

SAMPLES = 6
CHUNK = 1 << 24
HALF_BITS = 26
EXPONENTS = 2048
LANES = 256  # copies of each bin, which spread the atomic adds


def total(x: torch.Tensor) -> Fraction:
    """The exact sum of finite floats: each half of the significands is added up by exponent."""
    bins = torch.zeros(2, EXPONENTS * LANES, dtype=torch.int64, device=x.device)
    for chunk in x.reshape(-1).split(CHUNK):
        bits = chunk.double().contiguous().view(torch.int64)
        exponent = (bits >> 52) & (EXPONENTS - 1)
        significand = (bits & ((1 << 52) - 1)) | (exponent.clamp(max=1) << 52)
        significand = torch.where(bits < 0, -significand, significand)
        index = exponent.clamp(min=1) * LANES + torch.arange(len(bits), device=x.device) % LANES
        bins[0].index_add_(0, index, significand >> HALF_BITS)
        bins[1].index_add_(0, index, significand & ((1 << HALF_BITS) - 1))
    halves = zip(*bins.view(2, EXPONENTS, LANES).sum(2).tolist(), strict=True)
    units = sum(((high << HALF_BITS) + low) << e for e, (high, low) in enumerate(halves))
    return Fraction(units, 1 << 1075)


def _halves(x: torch.Tensor) -> list[torch.Tensor]:
    """Doubles of at most 26 bits that add up to x (Veltkamp's split)."""
    if x.dtype != torch.float64:
        return [x.double()]
    scaled = x * (2**27 + 1)
    high = scaled - (scaled - x)
    return [high, x - high]


def dot(x: torch.Tensor, y: torch.Tensor) -> Fraction:
    """Exact where no product overflows or underflows a double."""
    return sum((total(a * b) for a in _halves(x) for b in _halves(y)), Fraction())


def root(value: Fraction) -> Fraction:
    """A fraction that rounds as the root of `value` does."""
    scale = 1 << 1100
    below = math.isqrt(math.floor(value * scale**2))
    return Fraction(2 * below + (below**2 != value * scale**2), 2 * scale)


def rounded(value: Fraction, dtype: torch.dtype) -> float:
    limits = torch.finfo(dtype)
    binade = Fraction(2) ** (value.numerator.bit_length() - value.denominator.bit_length())
    if binade > abs(value):
        binade /= 2
    ulp = max(binade, Fraction(limits.smallest_normal)) * Fraction(limits.eps)
    size = round(abs(value) / ulp) * ulp
    return (math.inf if size > limits.max else float(size)) * (-1 if value < 0 else 1)


def _ranks(values: torch.Tensor) -> list[int]:
    """Numbers that rise by 1 from each float to the next, with -0 just below +0."""
    width = 8 * values.element_size()
    bits = values.view(getattr(torch, f"int{width}")).tolist()
    return [b if b >= 0 else -1 - (b + (1 << width - 1)) for b in bits]


@dataclass
class Truth:
    """The true values of some of a result's elements."""

    indices: torch.Tensor
    values: list[Fraction]

    def pick(self, result: torch.Tensor) -> torch.Tensor:
        parts = torch.view_as_real(result) if result.is_complex() else result
        return parts.reshape(-1)[self.indices]

    def ulps(self, picked: torch.Tensor) -> int:
        """The worst distance of picked elements from the true values, rounded to their type."""
        if picked.is_floating_point():
            floats = [rounded(value, picked.dtype) for value in self.values]
            found, wanted = _ranks(picked), _ranks(torch.tensor(floats, dtype=picked.dtype))
        else:
            found, wanted = picked.tolist(), [int(value) for value in self.values]
        return max(abs(a - b) for a, b in zip(found, wanted, strict=True))


def sampled(outputs: int, value_of: Callable[[int], Fraction], device: torch.device) -> Truth:
    """The truth at the first output, the last, and a few between."""
    indices = sorted({(outputs - 1) * i // (SAMPLES - 1) for i in range(SAMPLES)})
    return Truth(torch.tensor(indices, device=device), [value_of(i) for i in indices])


def scalar(value: Fraction, device: torch.device) -> Truth:
    return sampled(1, lambda _: value, device)


def of_sum(x: torch.Tensor) -> Truth:
    if x.is_complex():
        return sampled(2, lambda part: total(x.imag if part else x.real), x.device)
    if x.is_floating_point():
        return scalar(total(x), x.device)
    return scalar(Fraction(int(x.sum(dtype=torch.int64))), x.device)
