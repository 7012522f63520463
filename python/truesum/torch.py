"""PyTorch's sums, exact: under their own signatures, or in place of its kernels."""

from ._torch.clipping import clip_grad_norm_, get_total_norm
from ._torch.collectives import all_reduce
from ._torch.reductions import cumsum, dot, mean, nanmean, nansum, std, sum, var, vector_norm
from ._torch.scatters import bincount, index_add, scatter_add
from ._torch.switch import disable, enable, exact

__all__ = [
    "all_reduce",
    "bincount",
    "clip_grad_norm_",
    "cumsum",
    "disable",
    "dot",
    "enable",
    "exact",
    "get_total_norm",
    "index_add",
    "mean",
    "nanmean",
    "nansum",
    "scatter_add",
    "std",
    "sum",
    "var",
    "vector_norm",
]
