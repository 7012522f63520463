"""What the switch puts in place of each of aten's kernels.

Each function takes its operator's arguments, less trailing defaults. It returns NotImplemented for
a call that PyTorch does without rounding a sum, and raises for one that we cannot do exactly.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._codes import MEAN, NORM, SKIP_NAN, SUM
from .._routes.torch_slopes import is_integer
from . import reductions, scatters
from .arguments import deliver, result_type
from .indexing import embedding_gradient, put_accumulating, scatter_reduce

Kernel = Callable[..., Any]


def _for_floats(function: Kernel) -> Kernel:
    def kernel(x: Tensor, *arguments: Any, **options: Any) -> Any:
        if is_integer(result_type(x, options.get("dtype"), options.get("out"))):
            return NotImplemented
        return function(x, *arguments, **options)

    return kernel


def _in_place(function: Kernel) -> Kernel:
    return lambda x, *arguments, **options: function(x, *arguments, **options, out=x)


def _with_mean(spread: Kernel) -> Kernel:
    def kernel(x: Tensor, dim: Any = None, *, keepdim: bool = False, **options: Any) -> Any:
        return spread(x, dim, keepdim=keepdim, **options), reductions.mean(x, dim, keepdim)

    return kernel


def _norm(x: Tensor, order: float = 2, *arguments: Any, **options: Any) -> Any:
    if order in reductions.ORDERS_THAT_NEVER_ROUND:
        return NotImplemented
    return reductions.vector_norm(x, order, *arguments, **options)


def _norms(tensors: list[Tensor], order: float = 2, dtype: torch.dtype | None = None) -> Any:
    if order in reductions.ORDERS_THAT_NEVER_ROUND or not tensors:
        return NotImplemented
    # Naming the type keeps autocast out, which does not apply to this operator.
    return [reductions.vector_norm(x, order, dtype=dtype or x.dtype) for x in tensors]


def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Any:
    return NotImplemented if weights is None else scatters.bincount(x, weights, minlength)


def _scatter_reduce(
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Any:
    if reduce not in ("sum", "mean"):
        return NotImplemented
    if reduce == "sum" and include_self:
        return scatters.scatter_add(x, dim, index, src, out=out)
    return deliver(scatter_reduce(x, dim, index, src, reduce, include_self), out)


def _index_put(
    x: Tensor, indices: list[Any], values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Any:
    return put_accumulating(x, indices, values) if accumulate else NotImplemented


# The overloads that share a function.
_FAMILIES: dict[str, Kernel] = {
    "sum sum.dim_IntList sum.IntList_out": reductions.sum,
    "nansum nansum.out": reductions.nansum,
    "mean mean.dim mean.out": reductions.mean,
    "var.correction var.correction_out": reductions.var,
    "std.correction std.correction_out": reductions.std,
    "var_mean.correction": _with_mean(reductions.var),
    "std_mean.correction": _with_mean(reductions.std),
    "linalg_vector_norm linalg_vector_norm.out": _norm,
    "dot": reductions.dot,
    "vdot": lambda x, y: reductions.dot(x.conj(), y),
    "cumsum cumsum.out": reductions.cumsum,
    "cumsum_": _in_place(reductions.cumsum),
    "index_add index_add.out": scatters.index_add,
    "index_add_": _in_place(scatters.index_add),
    "scatter_add scatter_add.out": scatters.scatter_add,
    "scatter_add_": _in_place(scatters.scatter_add),
    "scatter_reduce.two scatter_reduce.two_out": _scatter_reduce,
    "scatter_reduce_.two": _in_place(_scatter_reduce),
    "_index_put_impl_": _index_put,
    "embedding_dense_backward": embedding_gradient,
}
KERNELS = {
    name: _for_floats(function) for names, function in _FAMILIES.items() for name in names.split()
} | {"bincount": _bincount, "_foreach_norm.Scalar": _norms}

# PyTorch builds these from other operators, each of which would round. So ours take their place
# above autograd, and bring their own gradients.
COMPOSITES = dict.fromkeys(["nanmean", "nanmean.out"], _for_floats(reductions.nanmean))

# The kinds of signature that native/switch.c reads.
_SUM, _NORM, _NORMS, _INDEX_ADD, _INDEX_ADD_, _SCATTER_ADD, _SCATTER_ADD_ = range(7)

# The signature, the operation and the flags of those whose usual call stays in C.
_QUICK = {
    **dict.fromkeys(["sum", "sum.dim_IntList", "sum.IntList_out"], (_SUM, SUM, 0)),
    **dict.fromkeys(["mean", "mean.dim", "mean.out"], (_SUM, MEAN, 0)),
    "nansum": (_SUM, SUM, SKIP_NAN),
    "linalg_vector_norm": (_NORM, NORM, 0),
    "_foreach_norm.Scalar": (_NORMS, NORM, 0),
    "index_add": (_INDEX_ADD, SUM, 0),
    "index_add_": (_INDEX_ADD_, SUM, 0),
    "scatter_add": (_SCATTER_ADD, SUM, 0),
    "scatter_add_": (_SCATTER_ADD_, SUM, 0),
}


def quickened(name: str, kernel: Kernel) -> Any:
    return _native.quick_kernel(*_QUICK[name], kernel) if name in _QUICK else kernel


# These reach a kernel above in eager mode, but a compiler would write its own code for them.
CALLERS = ("index_put", "index_put_", "_unsafe_index_put", "_unsafe_masked_index_put_accumulate")
# DTensor would leave each rank's part of these to be rounded apart.
SHARDED = (
    *("sum", "sum.dim_IntList", "nansum", "mean", "mean.dim"),
    *("linalg_vector_norm", "_foreach_norm.Scalar", "dot"),
)
