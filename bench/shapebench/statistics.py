"""Variances, weighted means, prefix sums and the L1 norm, which run on the CPU only."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy
import torch
from gpubench import truth

import truesum

from .reduction import Call, Reduction


class Statistic(Reduction):
    """`op` is var, cumsum, norm1, or average, whose weights are `other`."""

    def ours(self) -> Call:
        if self.op == "cumsum":
            return partial(truesum.cumsum, self.x, *self.axes)
        if self.op == "var":
            return partial(truesum.var, self.x, self.axes, correction=1)
        if self.op == "norm1":
            return partial(truesum.norm, self.x, ord=1, axis=self.axes)
        return partial(truesum.average, self.x, self.axes, self.other)

    def peers(self) -> list[Call]:
        x, weights, axes = self.x, self.other, self.axes
        if weights is not None:
            return [lambda: (x * weights).sum(axes) / weights.expand(x.shape).sum(axes)]
        in_torch, in_numpy = {
            "cumsum": (partial(torch.cumsum, dim=axes[0]), partial(numpy.cumsum, axis=axes[0])),
            "var": (partial(torch.var, dim=axes), partial(numpy.var, axis=axes, ddof=1)),
            "norm1": (
                partial(torch.linalg.vector_norm, ord=1, dim=axes),
                lambda a: abs(a).sum(axes),
            ),
        }[self.op]
        calls: list[Call] = [partial(in_torch, x)]
        return calls if x.dtype == torch.bfloat16 else [*calls, partial(in_numpy, x.numpy())]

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
        n = terms.numel()
        return (n * truth.dot(terms, terms) - truth.total(terms) ** 2) / (n * (n - 1))


def cases() -> Iterator[Reduction]:
    for dtype in torch.float32, torch.bfloat16, torch.float64:
        flat = torch.randn(1 << 23, dtype=torch.float64).to(dtype)
        short, long = flat.view(-1, 128), flat.view(-1, 4096)
        for x, axis in (flat, 0), (short, 1), (long, 1), (long, 0):
            yield Statistic("spread", x, (axis,), "var")
            yield Statistic("running total", x, (axis,), "cumsum")
        yield Statistic("penalty", flat, (0,), "norm1")
    field, area = torch.randn(8, 720, 1440) + 280, torch.rand(720, 1, dtype=torch.float64)
    yield Statistic("offset", field, (1, 2), "var")
    yield Statistic("float32 areas", field, (1, 2), "average", area.float())
    yield Statistic("float64 areas", field, (1, 2), "average", area)
    yield Statistic("land mask", field, (1, 2), "average", torch.rand(720, 1440) < 0.3)
