"""Prefix sums of a Dask array: each block follows the unrounded total of those before it."""

import functools
import itertools
from typing import Any

import dask.array
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from .. import _partials
from .._codes import SUM, TYPES
from .._libraries.dask import meta_like
from .._libraries.numpy import numpy_type
from .._partials import Partial
from .._request import Request, lay_out


def _add_block(earlier: Partial | None, x: Any, template: Request, out_type: int) -> Partial:
    own = _partials.partial_of(template._replace(op=SUM, x=x), out_type)
    return own if earlier is None else _partials.merge([earlier, own])


def _scan_block(earlier: Partial | None, x: Any, template: Request) -> Any:
    return _partials.scan_after(earlier, template._replace(x=x))


def scan(request: Request) -> Any:
    if not hasattr(request.x, "to_delayed"):  # its arrays are then no graphs of tasks
        raise TypeError("this mode of Dask has no prefix sums; turn array.query-planning off")
    x, out_type = request.x, _partials.result_type(request)
    axes, _ = lay_out(request.axis, False, x, op=request.op)
    if x.ndim != 1 and len(axes) == x.ndim:
        x, axes = x.ravel() if x.size else dask.array.empty(0, dtype=x.dtype), (0,)
    axis = axes[0]
    template = Request(request.op, request.flags, None, axis=axis, dtype=TYPES[out_type].name)
    add_block = functools.partial(_add_block, template=template, out_type=out_type)
    scan_block = functools.partial(_scan_block, template=template)

    name = f"cumsum-{tokenize(x, request.flags, axis, out_type, __name__)}"
    totals = f"total-{name}"
    tasks: dict[Any, Any] = {}
    for index in itertools.product(*map(range, x.numblocks)):
        before = (totals, *index[:axis], index[axis] - 1, *index[axis + 1 :])
        inputs = (before if index[axis] else None, (x.name, *index))
        tasks[name, *index] = (scan_block, *inputs)
        if index[axis] + 1 < x.numblocks[axis]:
            tasks[totals, *index] = (add_block, *inputs)
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[x])
    meta = meta_like(x, x.ndim, numpy_type(out_type))
    return dask.array.Array(graph, name, x.chunks, meta=meta)
