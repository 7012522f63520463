"""Keyed sums: their sizes, how truesum and its peers are asked for one, and its true value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import torch
from gpubench import truth

import truesum

from .layouts import SHRINK
from .reduction import DEVICE, Call


@dataclass
class Case:
    length: int
    width: int  # 1 for values
    groups: int
    dtype: torch.dtype = torch.float32
    op: str = "group_sum"
    key_type: torch.dtype = torch.int64
    by_element: bool = False
    is_skewed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length,) if self.width == 1 else (self.length, self.width)

    def __str__(self) -> str:
        keys = f"{'Zipf' if self.is_skewed else 'even'} {str(self.key_type)[6:]}"
        return (
            f"{self.op}, {str(self.dtype)[6:]} {'x'.join(map(str, self.shape))}, {self.groups} "
            f"groups, {keys} {'element ' * self.by_element}keys"
        )


def cases() -> Iterator[Case]:
    values, rows = partial(Case, 1 << 24, 1), partial(Case, 1 << 20, 64, 1 << 16)
    for case in (
        *[values(groups) for groups in (16, 1024, 16384, 1 << 17, 1 << 20, 1 << 23)],
        values(1024, torch.float64),
        values(1024, torch.bfloat16),
        values(1024, key_type=torch.int32),
        values(16384, op="group_mean"),
        rows(),
        rows(torch.float64),
        rows(op="index_add"),
        Case(1 << 16, 1024, 50256),
        Case(1 << 15, 2048, 4096, torch.bfloat16),
        Case(1 << 22, 3, 1 << 16),
        Case(1 << 21, 16, 1 << 16),
        Case(1 << 18, 64, 4096, by_element=True),
    ):
        sizes = {"length": case.length // SHRINK, "groups": case.groups // SHRINK}
        yield from (replace(case, **sizes, is_skewed=skewed) for skewed in (False, True))


def _deterministically(call: Call) -> torch.Tensor:
    torch.set_deterministic_debug_mode("error")
    try:
        return call()
    finally:
        torch.set_deterministic_debug_mode("default")


class KeyedSum:
    """A case's data, and the calls on it. index_add works in place."""

    def __init__(self, case: Case) -> None:
        self.case, groups = case, case.groups
        self.x = torch.randn(case.shape, dtype=case.dtype, device=DEVICE)
        self.target = torch.randn(groups, *case.shape[1:], dtype=case.dtype, device=DEVICE)
        u = torch.rand(case.shape[: 1 + case.by_element], dtype=torch.float64, device=DEVICE)
        keys = (groups + 1) ** u - 1 if case.is_skewed else u * groups
        self.keys = keys.to(case.key_type).clamp(0, groups - 1)

    def ours(self) -> torch.Tensor:
        if self.case.op == "index_add":
            return truesum.index_add(self.target, self.keys, self.x, out=self.target)
        return getattr(truesum, self.case.op)(self.x, self.keys, self.case.groups)

    def _scatter(self) -> torch.Tensor:
        target = self.target if self.case.op == "index_add" else torch.zeros_like(self.target)
        add = target.scatter_add_ if self.case.by_element else target.index_add_
        return add(0, self.keys, self.x)

    def _sums_on_host(self) -> dict[str, Call]:
        import numpy
        import pandas

        x, keys, target = self.x.numpy(), self.keys.numpy(), self.target.numpy()
        places = (keys, numpy.arange(self.case.width)) if self.case.by_element else keys

        def add_at() -> torch.Tensor:
            totals = target if self.case.op == "index_add" else numpy.zeros_like(target)
            numpy.add.at(totals, places, x)
            return torch.from_numpy(totals)

        calls: dict[str, Call] = {"numpy.add.at": add_at}
        if x.ndim == 1:
            calls["numpy.bincount"] = lambda: torch.from_numpy(numpy.bincount(keys, x, len(target)))
        if keys.ndim == 1 and self.case.op == "group_sum":
            table = pandas.DataFrame(x)
            calls["pandas"] = lambda: table.groupby(keys, sort=False).sum()
        return calls

    def peers(self) -> dict[str, Call]:
        case, x, keys = self.case, self.x, self.keys
        calls: dict[str, Call] = {
            "scatter_add_" if case.by_element else "index_add_": self._scatter
        }
        if case.width == 1:
            calls["bincount"] = partial(torch.bincount, keys, x, case.groups)
        elif not case.by_element and case.op != "index_add":
            backward = torch.ops.aten.embedding_dense_backward
            calls["embedding"] = partial(backward, x, keys, case.groups, -1, False)
        if DEVICE == "cuda":
            calls["deterministic"] = partial(_deterministically, self._scatter)
        elif case.dtype != torch.bfloat16:
            calls |= self._sums_on_host()
        if case.op != "group_mean":
            return calls
        sizes = partial(torch.bincount, keys, minlength=case.groups)
        return {name: lambda sums=sums: sums() / sizes() for name, sums in calls.items()}

    def _value_of(self, output: int) -> Fraction:
        group, column = divmod(output, self.case.width)
        keys = self.keys[:, column] if self.case.by_element else self.keys
        terms = self.x.view(self.case.length, -1)[:, column][keys == group]
        if self.case.op == "index_add":
            terms = torch.cat([terms, self.target.view(-1)[output : output + 1]])
        total = truth.total(terms)
        return total / len(terms) if self.case.op == "group_mean" else total

    def is_right(self) -> bool:
        """Checks a few outputs against exact integer arithmetic."""
        true = truth.sampled(self.target.numel(), self._value_of, self.x.device)
        return true.ulps(true.pick(self.ours()).cpu()) == 0
