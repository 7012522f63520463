"""Variances, weighted means, prefix sums and the L1 norm."""

import dataclasses
import random
from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy
import torch
from gpubench import truth

import truesum

from . import layouts
from .reduction import DEVICE, Call, Reduction

_SCALE = 8 if DEVICE == "cuda" else 1


class Statistic(Reduction):
    """`op` is var, cumsum, norm1, or average, whose weights are `other`."""

    correction = 1

    def ours(self) -> Call:
        if self.op == "cumsum":
            return partial(truesum.cumsum, self.x, *self.axes)
        if self.op == "var":
            return partial(truesum.var, self.x, self.axes, correction=self.correction)
        if self.op == "norm1":
            return partial(truesum.norm, self.x, ord=1, axis=self.axes)
        return partial(truesum.average, self.x, self.axes, self.other)

    def peers(self) -> list[Call]:
        x, weights, axes = self.x, self.other, self.axes
        if weights is not None:
            repeats = self._terms_of(x, 0).numel() // weights.numel()

            def mean(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
                return (x * weights).sum(axes) / (weights.sum() * repeats)

            torch.compiler.reset()
            return [partial(torch.compile(mean, dynamic=False, disable=x.is_cpu), x, weights)]
        in_torch, in_numpy = {
            "cumsum": (partial(torch.cumsum, dim=axes[0]), partial(numpy.cumsum, axis=axes[0])),
            "var": (partial(torch.var, dim=axes), partial(numpy.var, axis=axes, ddof=1)),
            "norm1": (
                partial(torch.linalg.vector_norm, ord=1, dim=axes),
                lambda a: abs(a).sum(axes),
            ),
        }[self.op]
        calls: list[Call] = [partial(in_torch, x)]
        if x.is_cpu and x.dtype != torch.bfloat16:
            calls.append(partial(in_numpy, x.numpy()))
        return calls

    def _prefix(self, output: int) -> Fraction:
        index: list[int | slice] = [int(i) for i in numpy.unravel_index(output, self.x.shape)]
        (axis,) = self.axes
        index[axis] = slice(index[axis] + 1)
        return truth.total(self.x[tuple(index)])

    def _value_of(self, output: int) -> Fraction:
        if self.op == "cumsum":
            return self._prefix(output)
        terms = self._terms_of(self.x, output)
        if self.op == "norm1":
            return truth.total(terms.abs())
        if self.other is not None:
            weights = self._terms_of(self.other, output)
            return truth.dot(terms, weights) / truth.total(weights)
        unit = 2**400 if float(terms.abs().max()) > 2**400 else 1  # so that no square overflows
        terms, n = terms / float(unit), terms.numel()
        spread = n * truth.dot(terms, terms) - truth.total(terms) ** 2
        return unit**2 * spread / (n * (n - self.correction))


class Hard(Statistic):
    """Its peer is truesum itself, on normal data."""

    def peers(self) -> list[Call]:
        weights = None if self.other is None else torch.rand_like(self.other)
        return [dataclasses.replace(self, x=torch.randn_like(self.x), other=weights).ours()]


class NearTie(Hard):
    correction = 2


def _normal(dtype: torch.dtype) -> torch.Tensor:
    return torch.randn(_SCALE << 23, dtype=torch.float64, device=DEVICE).to(dtype)


def _layouts(flat: torch.Tensor) -> list[tuple[torch.Tensor, tuple[int]]]:
    short, long = flat.view(-1, 128), flat.view(-1, 4096)
    return [(flat, (0,)), (short, (1,)), (long, (1,)), (long, (0,))]


def cases() -> Iterator[Reduction]:
    for dtype in torch.float32, torch.bfloat16, torch.float64:
        flat = _normal(dtype)
        for x, axes in _layouts(flat):
            yield Statistic("spread", x, axes, "var")
            yield Statistic("running total", x, axes, "cumsum")
        yield Statistic("penalty", flat, (0,), "norm1")
    for length in 10**5, 10**6, 1 << 24:
        yield Statistic("running total", flat[:length].float(), (0,), "cumsum")
    field = torch.randn(8 * _SCALE, 720, 1440, device=DEVICE) + 280
    area = torch.rand(720, 1, dtype=torch.float64, device=DEVICE)
    land = torch.rand(720, 1440, device=DEVICE) < 0.3
    yield Statistic("offset", field, (1, 2), "var")
    yield Statistic("float32 areas", field, (1, 2), "average", area.float())
    yield Statistic("float64 areas", field, (1, 2), "average", area)
    yield Statistic("a region", field[:, 1:, 1:], (1, 2), "average", area[1:])
    yield Statistic("float64 cells", field, (1, 2), "average", area * torch.rand_like(field[0]))
    days = torch.randint(28, 32, (len(field), 1, 1), device=DEVICE).double()
    yield Statistic("float64 days", field, (0,), "average", days)
    yield Statistic("land mask", field, (1, 2), "average", land)


def at_random(seed: int, count: int) -> Iterator[Reduction]:
    """The random layouts of the sums. Weights lie along one summed axis."""
    rng = random.Random(seed)
    for case in layouts.at_random(seed, count):
        x, op, axis = case.x, rng.choice(["var", "cumsum", "average"]), rng.choice(case.axes)
        shape = [size if a == axis else 1 for a, size in enumerate(x.shape)]
        weights = torch.rand(shape, dtype=rng.choice([x.dtype, torch.float64]), device=DEVICE)
        axes = (axis,) if op == "cumsum" else case.axes
        name = f"{case.name}, {str(weights.dtype)[6:]} weights" if op == "average" else case.name
        yield Statistic(name, x, axes, op, weights if op == "average" else None)


def _cancelled(x: torch.Tensor, axis: int, count: int) -> torch.Tensor:
    """Of every 8 terms, the first few come and then go."""
    eights = x.movedim(axis, -1).unflatten(-1, (-1, 8))
    eights[..., 4 : 4 + count] = -eights[..., :count]
    return x


def _far_apart(x: torch.Tensor, axis: int) -> torch.Tensor:
    """Of every 8 terms, the first 3 are far greater than the next, which no estimate survives."""
    x = x.clone()
    eights = x.movedim(axis, -1).unflatten(-1, (-1, 8))
    reach = 300 if x.dtype == torch.float64 else 40
    for i in range(3):
        eights[..., i] *= 2.0 ** (reach * (3 - i))
    return x


def _scattered(x: torch.Tensor) -> torch.Tensor:
    """The squares span as much of the range as leaves the variance finite."""
    reach = 500 if x.dtype == torch.float64 else 60
    return x * torch.randint_like(x, -2 * reach, reach).exp2()


def _beside_a_tie(x: torch.Tensor, axis: int) -> torch.Tensor:
    """Each variance exceeds a tie by far less than any interval resolves."""
    x = torch.empty_like(x)
    pairs = x.movedim(axis, -1).unflatten(-1, (-1, 2))
    pairs[..., 0] = 1.5 + 2.0**-26 if x.dtype == torch.float64 else 1 + 2.0**-12
    pairs[..., -1, 0] = 2.0**-100
    pairs[..., 1] = -pairs[..., 0]
    return x


def hard_cases() -> Iterator[Reduction]:
    for dtype in torch.float32, torch.float64:
        largest = torch.finfo(dtype).max
        flat = _normal(dtype)
        for x, axes in [*_layouts(flat), (flat.view(-1, 16), (1,))]:
            yield Hard("constant", torch.full_like(x, 0.1), axes, "var")
            yield Hard("last bits", 1 + x * torch.finfo(dtype).eps, axes, "var")
            yield Hard("squares overflow", largest**0.5 * (8 + x / 8), axes, "var")
            yield Hard("every exponent", _scattered(x), axes, "var")
            yield NearTie("beside a tie", _beside_a_tie(x, *axes), axes, "var")
            cancelling = _cancelled(_far_apart(x, *axes), *axes, 3)
            widely = _cancelled(_scattered(x), *axes, 4)
            yield Hard("cancelling", cancelling, axes, "cumsum")
            yield Hard("every exponent, cancelling", widely, axes, "cumsum")
            weights = torch.full_like(x, 0.1)
            yield Hard("cancelling", cancelling, axes, "average", weights)
            yield Hard("every exponent, cancelling", widely, axes, "average", weights)
