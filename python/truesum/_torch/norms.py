"""The norm of many tensors, which may be spread over ranks, before it is rounded."""

import math
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _native
from .._codes import NORM, SUM, SUM_SQUARES
from .._cuda import view_of_words
from .._libraries.torch import HAS_EXCHANGE_API, LIBRARY, has_tangent, round_words
from .._routes.torch import define_operator
from .._routes.torch_calls import is_watched
from .collectives import device_for


def group_by(tensors: list[Tensor], key_of: Any) -> dict[Any, list[Tensor]]:
    groups: dict[Any, list[Tensor]] = {}
    for tensor in tensors:
        key = key_of(tensor)
        if key not in groups:  # the compiler of PyTorch 2.4 cannot trace setdefault
            groups[key] = []
        groups[key].append(tensor)
    return groups


def _fold_complex(tensor: Tensor) -> Tensor:
    """A real view with the same sum of squares."""
    if not tensor.is_complex():
        return tensor
    return torch.view_as_real(tensor.conj() if tensor.is_conj() else tensor)


def _describe_words(tensors: list[Tensor], op: int = SUM_SQUARES) -> Tensor:
    return tensors[0].new_empty(_native.ACC_WORDS, dtype=torch.int64)


def _words(tensors: list[Tensor], op: int = SUM_SQUARES) -> Tensor:
    words = _describe_words(tensors)
    out = view_of_words(LIBRARY.view(words))
    items: list[Any] = tensors if HAS_EXCHANGE_API else [LIBRARY.view(item) for item in tensors]
    _native.reduce_list(op, 0, out, LIBRARY.stream(out.device), items)
    return words


def _refuse_tangents(words: Tensor, tensors: list[Tensor], op: int = SUM_SQUARES) -> Tensor:
    if any(map(has_tangent, tensors)):
        raise NotImplementedError("a total norm has no forward-mode derivative; use truesum.norm")
    return words


def _describe_rounded(words: Tensor, dtype: torch.dtype, op: int = NORM) -> Tensor:
    return words.new_empty((), dtype=dtype)


def _rounded(words: Tensor, dtype: torch.dtype, op: int = NORM) -> Tensor:
    return round_words(words, dtype, op)


# Exported graphs hold these names.
define_operator(
    "sum_squares",
    f"(Tensor[] tensors, int op={SUM_SQUARES}) -> Tensor",
    _words,
    _describe_words,
    _refuse_tangents,
)
define_operator(
    "root",
    f"(Tensor words, ScalarType dtype, int op={NORM}) -> Tensor",
    _rounded,
    _describe_rounded,
)


class SummedNorm:
    """Order 1 or 2. Its state is an accumulator's words, on the first tensor's device."""

    def __init__(self, tensors: list[Tensor], order: float, has_complex: bool) -> None:
        if order == 1 and has_complex:
            raise TypeError("the L1 norm of complex numbers is not exact; use norm_type=2")
        self._is_traced = torch.compiler.is_dynamo_compiling() or is_watched(tensors)
        self._finish = SUM if order == 1 else NORM
        words_of = torch.ops.truesum.sum_squares.default if self._is_traced else _words
        if order == 1:
            parts = [words_of([tensor.abs()], SUM) for tensor in tensors]
        else:
            reals = [_fold_complex(tensor) for tensor in tensors] if has_complex else tensors
            parts = [words_of(alike) for alike in group_by(reals, lambda t: t.device).values()]
        if not parts:
            parts = [torch.zeros(_native.ACC_WORDS, dtype=torch.int64, device="cpu")]
        self.state = parts[0]
        for words in parts[1:]:
            self.state = self.state + words.to(self.state.device)

    def merge(self, other: Any) -> None:
        self.state = self.state + other.state.to(self.state.device)

    def share(self, group: Any, tallies: Tensor) -> Tensor:
        """Merges the ranks' norms. The same message sums their tallies, which it returns."""
        message = torch.cat([self.state.to(tallies.device), tallies])
        dist.all_reduce(message, group=group)
        self.state = message[: _native.ACC_WORDS]
        return message[_native.ACC_WORDS :]

    def share_pieces(self, group: Any) -> None:
        """As share, where every rank has a piece of each tensor."""
        self.share(group, self.state.new_empty(0, device=device_for(group, self.state.device)))

    def rounded(self, dtype: torch.dtype) -> Any:
        finish = torch.ops.truesum.root.default if self._is_traced else _rounded
        return finish(self.state, dtype, self._finish)


class NormOfNorms:
    """Order 0 or ±inf, which PyTorch finds as the norm of each tensor's. Those are the state."""

    def __init__(self, tensors: list[Tensor], order: float, has_complex: bool) -> None:
        self._order = order
        device = tensors[0].device if tensors else "cpu"
        of_none = math.inf if order == -math.inf else 0
        nothing = torch.full((), of_none, dtype=torch.float64, device=device)
        norms = [self._norm(t).to(nothing) if t.numel() else nothing for t in tensors]
        self.state = torch.stack([nothing, *norms])

    def _norm(self, x: Tensor, dim: int | None = None) -> Any:
        return torch.linalg.vector_norm(x, self._order, dim)

    def _gathered(self, own: Tensor, group: Any) -> Tensor:
        """An all-reduce by maximum may drop a NaN."""
        own = own.to(device_for(group, own.device))
        rows = [torch.empty_like(own) for _ in range(dist.get_world_size(group))]
        dist.all_gather(rows, own, group=group)
        return torch.stack(rows)

    def merge(self, other: Any) -> None:
        self.state = torch.cat([self.state, other.state.to(self.state.device)])

    def share(self, group: Any, tallies: Tensor) -> Tensor:
        if self._order == 0:
            raise ValueError("norm_type=0 counts whole tensors, so it takes no group")
        own = torch.cat([self._norm(self.state).to(tallies.device)[None], tallies])
        rows = self._gathered(own, group)
        self.state = rows[:, 0]
        return rows[:, 1:].amax(0)

    def share_pieces(self, group: Any) -> None:
        self.state = self._norm(self._gathered(self.state, group), 0)

    def rounded(self, dtype: torch.dtype) -> Any:
        return self._norm(self.state).to(dtype)
