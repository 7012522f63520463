"""Our operator on DTensors. The result has the unsharded bits.

It is replicated over the mesh dimensions that shard a reduced axis, and keeps its other shards.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor, Replicate, Shard
from torch.utils._pytree import tree_leaves, tree_map_only

from .. import _native
from .._codes import ACC, CUMSUM, DOT, MEAN, NORM, NORM_L1, OPERATIONS, SUM, SUM_SQUARES
from .._libraries.torch import round_words
from .._request import Request, Shape, broadcast_shapes, lay_out
from . import general
from .torch_calls import call_operator, is_watched, request_of

# The operations that one accumulator finishes, and the terms that it takes.
_TERMS = {SUM: SUM, MEAN: SUM, DOT: DOT, NORM: SUM_SQUARES, NORM_L1: NORM_L1}
_ACC_BYTES = 8 * _native.ACC_WORDS


def handlers() -> Any:
    """The private table of the operators that DTensor leaves to others."""
    return DTensor._op_dispatcher._custom_op_handlers


def _local(tensor: Tensor, mesh: Any, placements: Sequence[Any]) -> Any:
    """A plain tensor beside a DTensor is taken to be replicated."""
    if not isinstance(tensor, DTensor):
        tensor = replicated(tensor, mesh)
    if tensor.device_mesh != mesh:
        raise ValueError("the DTensors of one call must be on one mesh")
    return tensor.redistribute(mesh, placements).to_local()


def replicated(tensor: Tensor, mesh: Any) -> Any:
    return DTensor.from_local(tensor, mesh, [Replicate()] * mesh.ndim, run_check=False)


def _mesh_of(arguments: Any) -> Any:
    return next(a.device_mesh for a in tree_leaves(arguments) if isinstance(a, DTensor))


def on_whole_tensors(operator: Any, *arguments: Any, **options: Any) -> Any:
    """Gathers the operands, so that every rank computes all of the result."""
    mesh = _mesh_of(arguments)
    everywhere = [Replicate()] * mesh.ndim
    gathered = tree_map_only(Tensor, lambda tensor: _local(tensor, mesh, everywhere), arguments)
    result = operator(*gathered, **options)
    return tree_map_only(Tensor, lambda tensor: replicated(tensor, mesh), result)


def own_piece(tensor: Any) -> Any:
    """The elements that this rank counts. Of several replicas, only the first has any."""
    mesh = tensor.device_mesh
    placements = [Replicate() if p.is_partial() else p for p in tensor.placements]
    local = _local(tensor, mesh, placements)
    places = zip(placements, mesh.get_coordinate(), strict=True)
    is_copy = any(placement.is_replicate() and index > 0 for placement, index in places)
    return local.new_empty(0) if is_copy else local


def _should_send_totals(request: Request, shape: Shape, outputs: int) -> bool:
    """Or else the terms. Every rank must decide alike, so this looks at no shard."""
    operands = [tensor for tensor in (request.x, request.y) if tensor is not None]
    return (
        request.op in _TERMS
        and request.dtype.is_floating_point
        and not any(tensor.is_complex() for tensor in operands)
        and not is_watched([tensor.to_local() for tensor in operands if type(tensor) is DTensor])
        and outputs * _ACC_BYTES < math.prod(shape) * request.x.element_size()
    )


def _merge_totals(request: Request, groups: list[Any]) -> Any:
    words = general.reduce(request._replace(op=_TERMS[request.op]), ACC)
    for group in groups:
        dist.all_reduce(words, group=group)
    return round_words(words, request.dtype, OPERATIONS[request.op].finish)


def _reduce_shards(request: Request, mesh: Any) -> Any:
    r = request
    shape = tuple(r.x.shape) if r.y is None else broadcast_shapes(r.x.shape, r.y.shape)
    axes, result_shape = lay_out(r.axis, r.keepdims, r.x, r.y, op=r.op)
    operands = {
        name: operand.expand(shape)
        for name, operand in (("x", r.x), ("y", r.y), ("where", r.where))
        if operand is not None
    }
    sends_totals = _should_send_totals(r, shape, math.prod(result_shape))
    leader = next(operand for operand in operands.values() if isinstance(operand, DTensor))
    dropped = () if r.keepdims or r.op == CUMSUM else axes
    own, results, groups = [], [], []
    for index, placement in enumerate(leader.placements):
        axis: Any = getattr(placement, "dim", None)
        is_merged = sends_totals and axis in axes
        is_kept = type(placement) is Shard and axis not in axes
        own.append(placement if is_merged or is_kept else Replicate())
        groups += [mesh.get_group(index)] if is_merged else []
        results.append(Shard(axis - sum(a < axis for a in dropped)) if is_kept else Replicate())
    local = r._replace(**{name: _local(operand, mesh, own) for name, operand in operands.items()})
    result = _merge_totals(local, groups) if groups else call_operator(local)
    stride = torch.empty(result_shape, device="meta").stride()
    size = torch.Size(result_shape)
    return DTensor.from_local(result, mesh, results, run_check=False, shape=size, stride=stride)


def _reduce(operator: Any, arguments: tuple[Any, ...], options: Any) -> Any:
    request = request_of(arguments)
    with torch.no_grad():
        if request.keys is None and request.offsets is None:
            return _reduce_shards(request, _mesh_of(arguments))
        return on_whole_tensors(operator, *arguments)


handlers()[torch.ops.truesum.reduce.with_flags] = _reduce
