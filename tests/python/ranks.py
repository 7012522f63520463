"""What each rank of test_distributed.py runs. Every rank checks every result."""

import math
import sys

import numpy as np

import oracle
import truesum


def shard(x, rank, ranks):
    """Uneven, and empty for rank 1."""
    shares = np.cumsum([0] + [0 if r == 1 else (r + 1) ** 2 for r in range(ranks)])
    start, end = len(x) * shares[rank : rank + 2] // shares[-1]
    return x[start:end]


def check_accumulators(rank, ranks, all_reduce, put=np.asarray, device=None):
    for kind in oracle.KINDS:
        x = oracle.make(kind, 20_011, "float64")
        acc = truesum.Accumulator(device).add(put(shard(x, rank, ranks)))
        assert all_reduce(acc) is acc
        oracle.assert_same_bits(float(acc.mean()), oracle.expected("mean", x))
        assert acc.to_bytes() == truesum.Accumulator().add(x).to_bytes()
        assert all_reduce(acc).count == ranks * len(x)

    for special in (math.nan, -math.inf):
        acc = truesum.Accumulator(device).add(
            put(np.array([special if rank == ranks - 1 else 1.0]))
        )
        oracle.assert_same_bits(float(all_reduce(acc).sum()), special)

    several = [truesum.Accumulator(device).add([rank]), truesum.Accumulator().add([1e30, 1, -1e30])]
    assert all_reduce(several) is several
    assert [float(acc.sum()) for acc in several] == [sum(range(ranks)), ranks]
    assert all_reduce([]) == []


def check_clipping(rank, ranks, on, group):
    def clip(gradients, **options):
        params = [on.torch.nn.Parameter(on.put(x)) for x in gradients]
        for param in params:
            param.grad = param.detach().clone()
        norm = truesum.torch.clip_grad_norm_(params, 0.25, **options)
        return on.get(norm), [on.get(param.grad) for param in params]

    for dtype in ("float32", "bfloat16", "float64"):
        x = oracle.make("lognormal", 30_001, dtype)
        mine = shard(x, rank, ranks)
        norm, clipped = clip(np.array_split(mine, 3) if len(mine) else [], group=group)
        oracle.assert_same_bits(norm, oracle.expected("norm", x))
        (whole,) = clip([x])[1]
        oracle.assert_same_bits(np.concatenate([x[:0], *clipped]), shard(whole, rank, ranks))

    mine = [on.put(part) for part in np.array_split(mine, 3) if len(part)]
    sizes = {1: oracle.expected("sum", abs(x)), math.inf: abs(x).max(), -math.inf: abs(x).min()}
    for order, want in sizes.items():
        got = truesum.torch.get_total_norm(mine, order, group=group)
        oracle.assert_same_bits(on.get(got), want)

    nan_on_one = on.put(np.array([math.nan if rank == ranks - 1 else 1.0]))
    for order in (2, *sizes):
        assert truesum.torch.get_total_norm(nan_on_one, order, group=group).isnan()


def run_mpi():
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    check_accumulators(comm.rank, comm.size, lambda acc: truesum.mpi.all_reduce(acc, comm))
    passed = comm.reduce(1)
    if comm.rank == 0:
        print(passed, "passed")


def run_torch(backend, device, rank, ranks, store):
    import dtensors
    import torch.distributed as dist

    from backends import backend_named

    on = backend_named(f"torch-{device}")
    dist.init_process_group(backend, f"file://{store}", rank=rank, world_size=ranks)
    for home in sorted({"cpu", device}):
        check_accumulators(rank, ranks, truesum.torch.all_reduce, on.put, home)
    check_clipping(rank, ranks, on, dist.group.WORLD)
    assert truesum.torch.get_total_norm([], group=dist.group.WORLD) == 0

    dtensors.check_all(ranks, on)

    first_two = dist.new_group(range(min(ranks, 2)))
    if rank < 2:
        acc = truesum.torch.all_reduce(truesum.Accumulator().add([1]), first_two)
        assert acc.sum() == min(ranks, 2)
    dist.barrier()
    dist.destroy_process_group()
    print("passed")


if __name__ == "__main__":
    if sys.argv[1] == "mpi":
        run_mpi()
    else:
        run_torch(*sys.argv[1:3], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
