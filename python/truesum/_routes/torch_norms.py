"""The sum of squares of many tensors, as an accumulator's words in a tensor."""

from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._codes import NORM, SUM_SQUARES
from .._cuda import view_of_words
from .._libraries.torch import HAS_EXCHANGE_API, LIBRARY, has_tangent
from .torch import define_operator, is_watched


def fold_complex(tensor: Tensor) -> Tensor:
    """A real view with the same sum of squares."""
    if not tensor.is_complex():
        return tensor
    return torch.view_as_real(tensor.conj() if tensor.is_conj() else tensor)


def group_by(tensors: list[Tensor], key_of: Any) -> dict[Any, list[Tensor]]:
    groups: dict[Any, list[Tensor]] = {}
    for tensor in tensors:
        key = key_of(tensor)
        if key not in groups:  # the compiler of PyTorch 2.4 cannot trace setdefault
            groups[key] = []
        groups[key].append(tensor)
    return groups


def _describe_squares(tensors: list[Tensor]) -> Tensor:
    return tensors[0].new_empty(_native.ACC_WORDS, dtype=torch.int64)


def _sum_squares(tensors: list[Tensor]) -> Tensor:
    words = _describe_squares(tensors)
    out = view_of_words(LIBRARY.view(words))
    items: list[Any] = tensors if HAS_EXCHANGE_API else [LIBRARY.view(item) for item in tensors]
    _native.reduce_list(SUM_SQUARES, 0, out, LIBRARY.stream(out.device), items)
    return words


def _refuse_tangents(words: Tensor, tensors: list[Tensor]) -> Tensor:
    if any(map(has_tangent, tensors)):
        raise NotImplementedError("a total norm has no forward-mode derivative; use truesum.norm")
    return words


def _describe_root(words: Tensor, dtype: torch.dtype) -> Tensor:
    return words.new_empty((), dtype=dtype)


def _root(words: Tensor, dtype: torch.dtype) -> Tensor:
    result = _describe_root(words, dtype)
    total = view_of_words(LIBRARY.view(words))
    _native.reduce(NORM, 0, LIBRARY.view(result), LIBRARY.stream(total.device), total)
    return result


class Squares:
    """The exact sum of squares of real tensors, kept on the first one's device."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self._is_traced = torch.compiler.is_dynamo_compiling() or is_watched(tensors)
        if not tensors:
            self.words = torch.zeros(_native.ACC_WORDS, dtype=torch.int64, device="cpu")
            return
        sum_squares = torch.ops.truesum.sum_squares.default if self._is_traced else _sum_squares
        by_device = group_by(tensors, lambda tensor: tensor.device)
        self.words, *others = [sum_squares(members) for members in by_device.values()]
        for words in others:
            self.words = self.words + words.to(self.words.device)

    def root(self, dtype: torch.dtype) -> Any:
        return (torch.ops.truesum.root.default if self._is_traced else _root)(self.words, dtype)


define_operator(
    "sum_squares", "(Tensor[] tensors) -> Tensor", _sum_squares, _describe_squares, _refuse_tangents
)
define_operator("root", "(Tensor words, ScalarType dtype) -> Tensor", _root, _describe_root)
