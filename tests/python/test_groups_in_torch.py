"""Keyed sums under autograd, compilation and CUDA graphs. test_torch.py checks more derivatives."""

import math

import numpy as np
import pytest
from keyed import random_keys, whole_numbers, whole_sums

import truesum
from backends import backend_named, need
from oracle import assert_same_bits

pytestmark = pytest.mark.heavy

# Few groups of values, many groups of values, and rows.
SIZES = [((100_000,), 10), ((100_000,), 70_000), ((5000, 48), 300)]


@pytest.fixture(params=["torch-cpu", pytest.param("torch-cuda", marks=pytest.mark.gpu)])
def on(request):
    return backend_named(request.param)


def test_gradients_of_terms_that_do_not_count(on):
    x = on.put(np.float16([[1, math.nan], [2, 3], [4, 5], [6, 7]])).requires_grad_()
    keys = on.put(np.array([0, 0, 2**64 - 1, 2], np.uint64))
    where = on.put(np.array([True, True, False, True]))
    means = truesum.group_mean(x, keys, 3, where=where, skip_nan=True, dtype="float64")
    means.backward(on.put(np.array([[8, 8], [math.nan] * 2, [1, 2]])))
    assert_same_bits(on.get(x.grad), np.float16([[4, 0], [4, 8], [0, 0], [1, 2]]))
    (nothing,) = on.torch.autograd.grad(truesum.group_sum(x, keys, 0, where=False).sum(), x)
    assert_same_bits(on.get(nothing), np.zeros((4, 2), np.float16))


def test_the_gradient_of_a_large_groups_mean_does_not_vanish(on):
    x = on.put(np.ones(2**17, np.float16)).requires_grad_()
    truesum.group_mean(x, on.put(np.zeros(2**17, np.uint8))).backward()
    assert x.grad.unique().tolist() == [2.0**-17]


def test_complex_gradients(on):
    x, target = (on.put(np.arange(n) * (1 + 2j)).requires_grad_() for n in (4, 2))
    keys = on.put(np.array([1, 0, 1, 1]))

    def function(x, target):
        return truesum.index_add(target, keys, x.conj()) * truesum.group_mean(x, keys)

    assert on.torch.autograd.gradcheck(function, (x, target), fast_mode=True, check_forward_ad=True)


def test_adding_in_place_takes_part_in_autograds_checks(on):
    x, target, keys = on.put(np.ones(2)).requires_grad_(), on.put(np.ones(2)), on.put(np.arange(2))
    with pytest.raises(RuntimeError, match="out does not support autograd"):
        truesum.index_add(target, keys, x, out=target.clone())
    with pytest.raises(RuntimeError, match="leaf Variable"):
        truesum.index_add(x, keys, target, out=x)
    assert x.tolist() == [1, 1]
    product = (x * target).sum()
    truesum.index_add(target, keys, x.detach(), out=target)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@pytest.mark.parametrize("compiled", [False, True])
def test_gradients_flow_through_an_add_in_place(on, compiled):
    def ours(target, x):
        return truesum.index_add(target, keys, x, out=target)

    def outcome(add):
        first, x = (on.put(whole_numbers((n, 2))).requires_grad_() for n in (3, 4))
        fresh, scaled = first.new_zeros(3, 2), first * 2
        add(fresh, x)
        add(scaled[1:], x)
        return fresh, scaled, *on.torch.autograd.grad((fresh * scaled).sum(), (first, x))

    keys = on.put(np.array([1, 0, 1, 1]))
    add = on.torch.compile(ours, fullgraph=True, backend="aot_eager") if compiled else ours
    theirs = outcome(lambda target, x: target.index_add_(0, keys, x))
    assert all(map(on.torch.equal, outcome(add), theirs))


def test_tangents_flow_through_an_add_in_place(on):
    def add(first, x):
        target = first * 2
        return truesum.index_add(target, [1, 0, 1], x, out=target)

    inputs = [on.put(np.ones(n)).requires_grad_() for n in (2, 3)]
    assert on.torch.autograd.gradcheck(add, inputs, check_forward_ad=True)


@pytest.mark.filterwarnings("ignore")
def test_vmap_over_values_and_keys(on):
    x, keys = (
        on.put(np.float32([[1e30, 3, -1e30], [1, 2, 4]])),
        on.put(np.array([[1] * 3, [0, 1, 0]])),
    )
    got = on.torch.vmap(lambda x, keys: truesum.group_sum(x, keys, 2))(x, keys)
    assert got.tolist() == [[0, 3], [5, 2]]
    slopes = on.torch.func.grad(lambda x: truesum.group_mean(x, keys[1] + 0)[0])(x[1])
    assert slopes.tolist() == [0.5, 0, 0.5]


def test_one_compiled_graph_serves_every_size(on):
    def step(target, keys, x):
        means = truesum.group_mean(x, keys, len(target), where=keys != 1)
        return truesum.index_add(target, keys, x), means.nan_to_num()

    torch = on.torch
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for length, groups in [(50, 7), (90, 12)]:
            x, keys = whole_numbers((length, 3)), random_keys(length, groups)
            target = on.put(np.zeros((groups, 3), np.float32)).requires_grad_()
            inputs = (target, on.put(keys), on.put(x).requires_grad_())
            outcomes = []
            for function in (step, compiled):
                sums, means = function(*inputs)
                assert_same_bits(on.get(sums), whole_sums(x, keys, groups))
                outcomes.append([means, *torch.autograd.grad((sums + means).sum(), inputs[::2])])
            assert all(map(torch.equal, *outcomes))


def test_compiling_an_add_in_place(on):
    @on.torch.compile(fullgraph=True, backend="aot_eager")
    def add(target, x):
        truesum.index_add(target, [1, 1], x, out=target)

    target = on.put(np.float32([5, 1e30]))
    add(target, on.put(np.float32([3, -1e30])))
    assert target.tolist() == [5, 3]


def test_tracing_needs_the_number_of_groups():
    torch = need("torch")

    class Pool(torch.nn.Module):
        def forward(self, x, keys, like=None):
            return truesum.group_sum(x, keys, None if like is None else like.shape[0])

    x, keys = torch.ones(3), torch.tensor([0, 1, 1])
    for trace in (
        lambda: torch.compile(Pool(), fullgraph=True, backend="eager")(x, keys),
        lambda: torch.export.export(Pool(), (x, keys)),
        lambda: Pool()(x.to("meta"), keys.to("meta")),
    ):
        with pytest.raises((ValueError, RuntimeError), match="num_groups must be given"):
            trace()
    sizes = (None, None, {0: torch.export.Dim("groups")})
    program = torch.export.export(Pool(), (x, keys, torch.ones(2)), dynamic_shapes=sizes)
    assert program.module()(x, keys, torch.ones(4)).tolist() == [1, 2, 0, 0]


@pytest.mark.gpu
@pytest.mark.parametrize(("shape", "groups"), SIZES)
def test_a_replayed_graph_sees_new_keys(shape, groups):
    on = backend_named("torch-cuda")
    values = whole_numbers(shape)
    x, keys = on.put(values), on.put(np.zeros(len(values), np.int64))
    target = x.new_zeros(groups, *shape[1:])
    graph = on.torch.cuda.CUDAGraph()
    with on.torch.cuda.graph(graph):
        sums = truesum.group_sum(x, keys, groups)
        truesum.index_add(target.zero_(), keys, x, out=target)
        with pytest.raises(ValueError, match="captured, so num_groups must be given"):
            truesum.group_sum(x, keys)
    for seed in range(4):
        new_keys = random_keys(len(values), groups, seed == 1, seed)
        keys.copy_(on.put(new_keys))
        if seed == 2:  # and the next replay has forgotten it
            keys[77] = groups
        graph.replay()
        for result in (sums, target):
            if seed == 2:
                assert result.isnan().all()
            else:
                assert_same_bits(on.get(result), whole_sums(values, new_keys, groups))


@pytest.mark.gpu
@pytest.mark.parametrize(("shape", "groups"), SIZES)
def test_calls_follow_their_own_streams_and_do_not_wait(shape, groups):
    on = backend_named("torch-cuda")
    cuda, values = on.torch.cuda, whole_numbers(shape)
    all_keys = [random_keys(len(values), groups, seed=seed) for seed in range(2)]
    x, sources, streams = (
        on.put(values),
        list(map(on.put, all_keys)),
        [cuda.Stream(), cuda.Stream()],
    )
    late_keys = [source * 0 for source in sources]
    cuda.synchronize()
    for stream in streams:  # loading a kernel or making scratch may wait
        with cuda.stream(stream):
            cuda._sleep(1)
            truesum.group_sum(x, sources[0].clone(), groups)
    cuda.synchronize()
    results = []
    for stream, keys, source in zip(streams, late_keys, sources, strict=True):
        with cuda.stream(stream):
            cuda._sleep(200_000_000)
            results.append(truesum.group_sum(x, keys.copy_(source), groups))
            assert not stream.query()
    cuda.synchronize()
    for result, keys in zip(results, all_keys, strict=True):
        assert_same_bits(on.get(result), whole_sums(values, keys, groups))


@pytest.mark.gpu
def test_a_bad_key_does_not_fault_the_backward_pass():
    on = backend_named("torch-cuda")
    x = on.put(np.ones((3, 2))).requires_grad_()
    truesum.group_mean(x, on.put(np.array([0, 10**9, -5])), 2).square().sum().backward()
    assert x.grad.isnan().all()
