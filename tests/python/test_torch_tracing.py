"""vmap, sizes that depend on data, lists of offsets, accumulators and integer masks."""

import itertools

import pytest

import truesum
from backends import need

pytestmark = pytest.mark.heavy


@pytest.fixture
def torch():
    torch = need("torch")
    torch.compiler.reset()
    return torch


def batchable(torch):
    """Functions, and the makers of their operands."""

    def floats(*shape):
        return lambda: torch.randn(shape) * 2.0 ** torch.randint(-20, 20, shape)

    def keys(*shape):
        return lambda: torch.randint(2, shape)

    def mask(*shape):
        return lambda: torch.rand(shape) < 0.7

    x = floats(3, 4)
    return [
        (truesum.sum, [floats()]),
        (truesum.cumsum, [floats()]),
        (truesum.cumsum, [x]),
        (lambda x: truesum.cumsum(x, 0), [x]),
        (lambda x, m: truesum.mean(x, 0, where=m), [x, mask(4)]),
        (lambda x, m: truesum.sum(x, where=m.long(), keepdims=True), [x, mask(3, 1)]),
        (lambda x: truesum.std(x, -1, correction=1), [x]),
        (lambda x, y: truesum.dot(x, y, axis=0), [floats(4), floats(3, 1)]),
        (lambda x, w: truesum.average(x, 0, w), [x, floats(3)]),
        (lambda x, w: truesum.average(x, 1, w), [x, floats(4)]),
        (lambda x, w: truesum.average(x, None, w), [x, floats(4)]),
        (truesum.segment_sum, [x, lambda: torch.randint(4, (3,)).sort().values]),
        (lambda x, k, m: truesum.group_sum(x, k, 2, where=m), [x, keys(3), mask(3)]),
        (lambda x, k, m: truesum.group_sum(x, k, 2, where=m), [x, keys(3), mask(1, 4)]),
        (lambda x, k, m: truesum.group_mean(x, k, 2, where=m), [x, keys(3, 4), mask(4)]),
        (lambda x, k, m: truesum.group_sum(x, k, 2, where=m), [floats(3), keys(3), mask(3)]),
        (lambda t, k, x: truesum.index_add(t, k, x, axis=1), [floats(3, 2), keys(4), x]),
    ]


@pytest.mark.filterwarnings("error")
def test_vmap_has_the_bits_of_a_loop(torch):
    if not hasattr(torch.library, "register_vmap"):
        pytest.skip("PyTorch takes a batching rule from version 2.5")
    torch.manual_seed(0)
    for function, makers in batchable(torch):
        for dims in itertools.product((None, 0, -1), repeat=len(makers)):
            if set(dims) == {None}:
                continue
            samples = [
                [make()] * 5 if dim is None else [make() for _ in range(5)]
                for make, dim in zip(makers, dims, strict=True)
            ]
            operands = [
                some[0] if dim is None else torch.stack(some, dim)
                for some, dim in zip(samples, dims, strict=True)
            ]
            got, want = torch.vmap(function, dims)(*operands), list(map(function, *samples))
            torch.testing.assert_close(got, torch.stack(want), rtol=0, atol=0, equal_nan=True)


def test_sizes_that_depend_on_data_compile_whole(torch):
    def function(x, keys):
        chosen = x != 7
        some, their_keys = x[chosen], keys[chosen]
        return [
            truesum.sum(some) + truesum.mean(some) + truesum.torch.mean(some),
            truesum.dot(some, some) + truesum.torch.dot(some, some),
            truesum.sum(some, where=some < 5) + truesum.average(some, 0, some.abs()),
            truesum.cumsum(some),
            truesum.group_sum(some, their_keys, 2),
            truesum.torch.index_add(x, 0, their_keys, some),
            truesum.torch.scatter_add(x, 0, their_keys, some),
        ]

    x, keys = torch.tensor([1e10, 7, 3, -1e10], requires_grad=True), torch.tensor([0, 1, 1, 0])
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        got = torch.compile(function, fullgraph=True, backend="aot_eager")(x, keys)
    assert all(map(torch.equal, got, function(x, keys)))


def test_lists_of_offsets_share_one_graph(torch):
    graphs, x = [], torch.arange(40.0)
    compiled = torch.compile(
        lambda x, offsets: truesum.segment_sum(x, offsets),
        fullgraph=True,
        backend=lambda graph, _: graphs.append(graph) or graph,
    )
    for middle in range(2, 20):
        offsets = [0, middle, 2 * middle]
        assert compiled(x, offsets).equal(truesum.segment_sum(x, offsets))
    assert len(graphs) == 2  # the first takes its ints as constants


@pytest.mark.filterwarnings("error")
def test_an_accumulator_in_compiled_code(torch):
    acc, x = truesum.Accumulator(), torch.tensor([1e30, 3, -1e30])

    def step(x):
        acc.add(x * 2).add_squares(x[1])
        return x + acc.sum()

    compiled = torch.compile(step, backend="aot_eager")
    assert [compiled(x)[1].item() for _ in range(3)] == [18, 33, 48]
    torch.compiler.reset()
    with pytest.raises(RuntimeError, match="without fullgraph"):
        torch.compile(step, fullgraph=True, backend="aot_eager")(x)


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8"])
def test_masks_of_integers(torch, device, dtype):
    x = torch.tensor([[1e30, 3, 5, -1e30]], device=device, requires_grad=True)
    mask = torch.tensor([[1, 1, 0, 1]], dtype=getattr(torch, dtype), device=device)
    for mean in (truesum.mean, torch.compile(truesum.mean, fullgraph=True, backend="aot_eager")):
        got = mean(x, 1, where=mask)
        assert got.item() == 1
        assert torch.autograd.grad(3 * got, x)[0].tolist() == mask.tolist()
    assert truesum.Accumulator().add(x.detach(), where=mask).mean() == 1


def test_indices_are_not_taken_for_a_mask(torch):
    for wrong in ([0, 2, 1], [0, -1, 1]):
        with pytest.raises(ValueError, match="only 0 and 1"):
            truesum.sum(torch.ones(3), where=torch.tensor(wrong))
