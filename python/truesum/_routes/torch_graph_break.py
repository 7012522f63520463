"""Apart from the rest, since it loads PyTorch's compiler."""

from collections.abc import Callable
from typing import Any

import torch

from .._libraries.base import is_older

_ADVICE = (
    "a truesum.Accumulator cannot be part of a graph; compile without fullgraph, or return the "
    "tensor and add it outside"
)


def _call(method: Callable[..., Any], arguments: Any, options: Any) -> Any:
    return method(*arguments, **options)


call_uncompiled = torch.compiler.disable(
    _call, **{} if is_older(torch, "2.8") else {"reason": _ADVICE}
)
