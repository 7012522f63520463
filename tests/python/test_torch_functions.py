"""truesum.torch's functions have the oracle's bits, under PyTorch's conventions."""

from fractions import Fraction

import numpy as np
import pytest

import oracle
import truesum
from backends import backend_named

pytestmark = pytest.mark.heavy


@pytest.fixture(params=["torch-cpu", pytest.param("torch-cuda", marks=pytest.mark.gpu)])
def on(request):
    return backend_named(request.param)


@pytest.fixture
def cpu():
    return backend_named("torch-cpu")


def table(dtype="float32"):
    return oracle.make("lognormal", 6 * 50, dtype).reshape(6, 50) * np.array([1, -1] * 25, dtype)


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("name", ["sum", "nansum", "mean", "nanmean"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_dtype_casts_the_input(on, name, dtype):
    x = table()
    got = getattr(truesum.torch, name)(on.put(x), 1, True, dtype=getattr(on.torch, dtype))
    want = oracle.expected(name.removeprefix("nan"), x.astype(dtype), axis=1, keepdims=True)
    oracle.assert_same_bits(on.get(got), want)


@pytest.mark.parametrize("source", ["bool", "uint8", "int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_integers_are_cast_too(on, source, dtype):
    most = 1 if source == "bool" else np.iinfo(source).max
    x = on.put(np.array([most, most // 2, 0, most - 1 if source[0] in "bu" else 1 - most], source))
    cast = getattr(on.torch, dtype)
    want = oracle.expected("sum", on.get(x.to(cast)))
    oracle.assert_same_bits(on.get(truesum.torch.sum(x, dtype=cast)), want)


def test_variances_norms_and_prefixes(on):
    x = table() + np.float32(1e4)
    exact, tensor = truesum.torch, on.put(x)
    for got, want in [
        (exact.var(tensor), oracle.expected("var", x, correction=1)),
        (exact.var(tensor, False), oracle.expected("var", x, correction=0)),
        (exact.std(tensor, 0, False, True), oracle.expected("std", x, axis=0, keepdims=True)),
        (exact.std(tensor, axis=1, correction=2), oracle.expected("std", x, axis=1, correction=2)),
        (exact.vector_norm(tensor, dim=()), oracle.expected("norm", x)),
        (exact.vector_norm(tensor, 1, 0), oracle.expected("sum", abs(x), axis=0)),
        (exact.cumsum(tensor, -1), oracle.expected_prefixes(x, 1)),
        (exact.dot(tensor[0], tensor[1]), oracle.expected("dot", x[0], x[1])),
    ]:
        oracle.assert_same_bits(on.get(got), want)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("alpha", [1, -3, 0.1])
def test_alpha_is_an_exact_factor(on, dtype, alpha):
    target, x, keys = table(dtype)[0, :5].copy(), table(dtype)[1], np.arange(50) % 4
    target[4] = -0.0
    got = truesum.torch.index_add(on.put(target), 0, on.put(keys), on.put(x), alpha=alpha)
    totals = [
        oracle.exact_sum(target[[k]]) + Fraction(alpha) * oracle.exact_sum(x[keys == k])
        for k in range(4)
    ]
    want = np.array([*[oracle.rounded(total, dtype) for total in totals], -0.0], dtype)
    oracle.assert_same_bits(on.get(got), want)


def test_alpha_has_derivatives_in_both_modes(on):
    keys = on.put(np.array([1, 1, 0]))
    inputs = [on.put(table("float64")[i, :3]).requires_grad_() for i in (0, 1)]
    assert on.torch.autograd.gradcheck(
        lambda target, x: truesum.torch.index_add(target, 0, keys, x, alpha=-2.5),
        inputs,
        check_forward_ad=True,
    )


def test_scatter_add_and_bincount(on):
    src = on.put(np.float32([[1e30, 1, 9], [3, 2, 9], [-1e30, 4, 9], [9, 9, 9]]))
    index, target = on.put(np.array([[0, 0], [0, 1], [0, 1]])), on.put(np.ones((2, 3), np.float32))
    want = [[4, 2, 1], [1, 7, 1]]
    assert truesum.torch.scatter_add(target, 0, index, src).tolist() == want
    assert truesum.torch.scatter_add(target, 0, index, src, out=target) is target
    assert target.tolist() == want
    assert truesum.torch.bincount(index[:, 0], src[:3, 0], minlength=2).tolist() == [3, 0]


def test_out_is_resized_and_chooses_the_type(on):
    x, out = on.put(np.float32([[2**24, 1]])), on.put(np.empty(0)).clone()
    assert truesum.torch.sum(x, 1, out=out) is out
    assert out.tolist() == [2**24 + 1]
    with pytest.raises(RuntimeError, match="out does not support autograd"):
        truesum.torch.sum(x.requires_grad_(), 1, out=out)


def test_what_cannot_be_exact_raises(cpu):
    exact, x = truesum.torch, cpu.put(np.ones(3))
    for error, message, call in [
        (ValueError, "ord must be", lambda: exact.vector_norm(x, 3)),
        (ValueError, "whole number", lambda: exact.var(x, correction=0.5)),
        (TypeError, "complex", lambda: exact.var(x * 1j)),
        (TypeError, "sparse", lambda: exact.sum(x.to_sparse())),
        (TypeError, "must be a tensor, not ndarray", lambda: exact.mean(np.ones(3))),
        (TypeError, "only one of them", lambda: exact.sum(x, dim=0, axis=0)),
        (TypeError, "only one of them", lambda: exact.var(x, unbiased=True, correction=1)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_cuda_autocast_gives_pytorchs_types(cpu):
    """On fake tensors, which need no GPU."""
    torch = cpu.torch
    was_enabled = torch.is_autocast_enabled()
    torch.set_autocast_enabled(True)
    try:
        with torch._subclasses.FakeTensorMode():
            x = torch.empty(3, dtype=torch.float16, device="cuda")
            for name in ("sum", "nansum", "mean", "nanmean", "var", "std", "cumsum"):
                theirs = getattr(torch, name)(x, 0)
                assert getattr(truesum.torch, name)(x, 0).dtype == theirs.dtype, name
            assert truesum.torch.vector_norm(x).dtype == torch.linalg.vector_norm(x).dtype
            assert truesum.torch.sum(x).dtype == torch.float32
    finally:
        torch.set_autocast_enabled(was_enabled)


@pytest.mark.parametrize("dynamic", [False, True])
def test_they_compile_whole(cpu, dynamic):
    exact, torch = truesum.torch, cpu.torch

    def function(x, keys):
        rows = exact.index_add(x[:2], 0, keys, x, alpha=3)
        cells = exact.scatter_add(x, 0, keys[:, None], x)
        spread = exact.var(x, axis=1) + exact.std(x) + exact.vector_norm(x, 1, 1)
        means = exact.mean(x, 0) + exact.nanmean(x) + exact.dot(x[0], x[1])
        return [rows, cells, spread, means, exact.cumsum(x, 0), exact.sum(x, dtype=torch.float64)]

    torch.compiler.reset()
    x, keys = cpu.put(table()).requires_grad_(), cpu.put(np.arange(6) % 2)
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    got, want = compiled(x, keys), function(x, keys)
    assert all(map(torch.equal, got, want))
    gradients = [torch.autograd.grad(sum(r.sum() for r in rs), x) for rs in (got, want)]
    torch.testing.assert_close(*gradients)
