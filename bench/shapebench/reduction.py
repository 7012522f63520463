"""One reduction: how truesum and its peers are asked for it, and its true value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any

import torch
from gpubench import truth

import truesum

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Call = Callable[[], Any]


@dataclass
class Reduction:
    name: str
    x: torch.Tensor
    axes: tuple[int, ...]
    op: str = "sum"
    other: torch.Tensor | None = None  # the mask of a sum, or the second factor of a dot product
    dtype: torch.dtype | None = None
    more_peers: list[Call] = field(default_factory=list)

    def __str__(self) -> str:
        shape = "x".join(map(str, self.x.shape))
        return f"{self.name}, {str(self.x.dtype)[6:]} {shape}, {self.op} {list(self.axes)}"

    def ours(self) -> Call:
        function = partial(getattr(truesum, self.op), axis=self.axes, dtype=self.dtype)
        if self.op == "dot":
            return partial(function, self.x, self.other)
        return partial(function, self.x, where=self.other)

    def peers(self) -> list[Call]:
        x, other, axes = self.x, self.other, self.axes
        if other is not None:
            calls: list[Call] = [lambda: (x * other).sum(axes), *self.more_peers]
            if DEVICE == "cuda":
                torch.compiler.reset()
                fused = torch.compile(lambda a, b: (a * b).sum(axes), dynamic=False)
                calls.append(partial(fused, x, other))
            return calls
        function = torch.linalg.vector_norm if self.op == "norm" else getattr(torch, self.op)
        calls = [partial(function, x, dim=axes, dtype=self.dtype)]
        in_numpy = self.op in ("sum", "mean") and x.dtype != torch.bfloat16 and not self.dtype
        if DEVICE == "cpu" and in_numpy:
            calls.append(partial(getattr(x.numpy(), self.op), axes))
        return calls

    def _terms_of(self, operand: torch.Tensor, output: int) -> torch.Tensor:
        index: list[Any] = []
        for axis in reversed(range(self.x.ndim)):
            if axis in self.axes:
                index.insert(0, slice(None))
            else:
                output, position = divmod(output, self.x.shape[axis])
                index.insert(0, position)
        return operand.expand(self.x.shape)[tuple(index)]

    def _value_of(self, output: int) -> Fraction:
        if self.x.is_complex():
            parts = torch.view_as_real(self._terms_of(self.x, output // 2))
            return truth.total(parts[..., output % 2])
        terms = self._terms_of(self.x, output)
        if self.op == "norm":
            return truth.root(truth.dot(terms, terms))
        if self.other is not None:
            return truth.dot(terms, self._terms_of(self.other, output).to(terms.dtype))
        total = truth.total(terms.nan_to_num() if self.op == "nansum" else terms)
        return total / terms.numel() if self.op == "mean" else total

    def is_right(self, result: torch.Tensor) -> bool:
        """Checks a few outputs against exact integer arithmetic."""
        parts = result.numel() * (2 if result.is_complex() else 1)
        true = truth.sampled(parts, self._value_of, result.device)
        return true.ulps(true.pick(result).cpu()) == 0
