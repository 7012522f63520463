"""What each rank checks of DTensors: they give the bits of the whole tensor."""

import itertools
import math

import pytest
import torch
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard

import oracle
import truesum


def assert_whole(got, want):
    assert isinstance(got, DTensor) and not any(p.is_partial() for p in got.placements)
    torch.testing.assert_close(got.full_tensor(), want, rtol=0, atol=0)


def spreads(x, mesh):
    """Uneven shards, replicas, shards of shards, and a sum that is still to be taken."""
    for placements in [
        (Shard(0), Replicate()),
        (Replicate(), Shard(1)),
        (Shard(0), Shard(1)),
        (Shard(1), Shard(1)),
    ]:
        yield distribute_tensor(x, mesh, placements)
    if x.shape[0] % mesh.size() == 0:
        yield distribute_tensor(x, mesh, (_StridedShard(0, split_factor=mesh.size(1)), Shard(0)))
    share = x * (2, -1, 0)[mesh.get_coordinate()[0]]  # these add up exactly in any order
    yield DTensor.from_local(share if mesh.size(0) > 1 else x, mesh, (Partial(), Replicate()))


def check_reductions(x, mesh, on):
    keys = torch.arange(len(x), device=x.device) % 2
    layouts = list(spreads(x, mesh))
    for name, axis in itertools.product(("sum", "mean", "norm"), (None, 0, 1)):
        want = on.put(oracle.expected(name, on.get(x), axis=axis))
        for spread in layouts:
            assert_whole(getattr(truesum, name)(spread, axis=axis), want)
    for spread, axis in itertools.product(layouts, (None, 0, 1)):
        calls = [
            lambda x, axis=axis: truesum.torch.nanmean(x, axis, True),
            lambda x, axis=axis: truesum.dot(x, x[0], axis=axis or (0, 1), where=x > 0),
            lambda x: truesum.group_sum(x, keys, 2),
            lambda x, axis=axis: truesum.norm(x, ord=1, axis=axis),
            lambda x, axis=axis: truesum.torch.std(x, axis),
            lambda x, axis=axis: truesum.cumsum(x, axis),
        ]
        for call in calls:
            assert_whole(call(spread), call(x))

    spread = next(spreads(x, mesh)).requires_grad_()
    assert truesum.sum(spread, 1).placements == spread.placements
    truesum.norm(spread).backward()
    torch.testing.assert_close(spread.grad.full_tensor(), x / truesum.norm(x))
    with pytest.raises(TypeError):
        truesum.Accumulator().add(spread.detach())


def check_the_switch(x, mesh):
    calls = [
        torch.sum,
        lambda x: x.mean(0),
        lambda x: x.nansum(1, keepdim=True),
        torch.linalg.vector_norm,
        lambda x: torch._foreach_norm([x])[0],
        lambda x: x[0].dot(x[1]),
        lambda x: (x > 0).sum(),
        lambda x: x.norm(math.inf),
    ]
    with truesum.torch.exact(strict=True):
        for spread, call in itertools.product(spreads(x, mesh), calls):
            assert_whole(call(spread), call(x))


def with_gradients(tensors):
    params = [torch.nn.Parameter(tensor.clone()) for tensor in tensors]
    for param, tensor in zip(params, tensors, strict=True):
        param.grad = tensor.clone()
    return params


def check_clipping(x, mesh):
    *tensors, partial = spreads(x, mesh)
    for order in (2, 1, 0, math.inf, -math.inf):
        want = truesum.torch.get_total_norm([x] * (len(tensors) + 1), order)
        assert_whole(truesum.torch.get_total_norm([*tensors, partial], order), want)
        on_part = distribute_tensor(x, mesh["columns"], [Shard(0)])
        mixed = truesum.torch.get_total_norm([tensors[0], x, on_part], order)
        assert mixed == truesum.torch.get_total_norm([x] * 3, order)

    params, whole = with_gradients(tensors), with_gradients([x] * len(tensors))
    norm = truesum.torch.clip_grad_norm_(iter(params), 0.25)
    assert_whole(norm, truesum.torch.clip_grad_norm_(whole, 0.25))
    for param in params:
        assert_whole(param.grad, whole[0].grad)
    with pytest.raises(ValueError, match="brings its own mesh"):
        truesum.torch.get_total_norm(tensors, group=torch.distributed.group.WORLD)


def check_fsdp(mesh, on):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Linear(7, 1)).to(on.device)
    fully_shard(model, mesh=mesh)
    model(torch.randn(3, 5, device=on.device)).square().sum().backward()
    gradients = [on.get(param.grad.full_tensor()) for param in model.parameters()]
    want = oracle.rounded_sqrt(sum(oracle.exact_dot(g, g) for g in gradients), "float32")
    assert truesum.torch.clip_grad_norm_(model.parameters(), 0.1).item() == want


def check_all(ranks, on):
    for shape in [(2, 2)] if ranks == 4 else sorted({(ranks, 1), (1, ranks)}):
        names = ("rows", "columns")
        mesh = torch.distributed.init_device_mesh(on.device, shape, mesh_dim_names=names)
        # The first has empty shards, and is gathered. The second's ranks send totals.
        for rows, columns in ((2, 5), (4, 1001)):
            x = on.put(oracle.make("lognormal", rows * columns, "float32").reshape(rows, columns))
            check_reductions(x, mesh, on)
            check_the_switch(x, mesh)
            check_clipping(x, mesh)
        check_fsdp(mesh, on)
