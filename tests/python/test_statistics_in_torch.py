"""Autograd and compilation of the statistics."""

import math

import pytest

import oracle
import truesum
from backends import backend_named
from truesum._codes import AVERAGE, CUMSUM, NORM_L1, STD

pytestmark = pytest.mark.heavy


@pytest.fixture
def inputs(torch):
    generator = torch.Generator().manual_seed(0)
    x, y = (torch.randn(shape, dtype=torch.float64, generator=generator) for shape in [(4, 3), 3])
    return x.requires_grad_(), (y.abs() + 0.5).requires_grad_()


def real_calls(torch):
    """Functions of x, of shape (4, 3), and y, of shape (3,)."""
    mask = torch.tensor([[1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]]).bool()
    holes = torch.where(mask, 0.0, torch.nan)
    counts = torch.tensor([[3, 1, 0], [1, 1, 2], [0, 5, 1], [2, 0, 7]])
    var, std, average = truesum.var, truesum.std, truesum.average
    return {
        "var": lambda x, y: var(x, correction=1),
        "var_no_axes": lambda x, y: var(x, (), correction=0, where=mask).nan_to_num(),
        "var_where": lambda x, y: var(x + holes, 1, ddof=1, where=mask).nan_to_num(),
        "nanvar": lambda x, y: truesum.nanvar(x + holes, 0, correction=0, keepdims=True),
        "std": lambda x, y: std(x, -1, correction=1),
        "nanstd": lambda x, y: truesum.nanstd(x + holes, 1, correction=1).nan_to_num(),
        "average": lambda x, y: average(x, weights=y),
        "average_along": lambda x, y: average(x.T, 0, y),
        "average_column": lambda x, y: average(x.T, 1, x[:, 0].exp(), keepdims=True),
        "average_where": lambda x, y: average(x + holes, 1, y, where=mask).nan_to_num(),
        "average_skip_nan": lambda x, y: average(x, 0, y + holes, skip_nan=True),
        "average_by_counts": lambda x, y: average(x, 0, counts),
        "average_by_flags": lambda x, y: average(x, 1, y * mask).nan_to_num(),
        "average_of_counts": lambda x, y: average(counts, 1, y),
        "average_by_list": lambda x, y: average(x, 0, [1, 2.5, -1, 3]),
        "cumsum": lambda x, y: truesum.cumsum(x.T),
        "cumsum_axis": lambda x, y: truesum.cumsum(x + holes, 0, skip_nan=True),
        "cumsum_of_one": lambda x, y: truesum.cumsum(y[0]),
        "l1": lambda x, y: truesum.norm(x + holes, ord=1, axis=1, where=mask),
        "dot_skip_nan": lambda x, y: truesum.dot(y, x + holes, axis=0, skip_nan=True),
        "dot_by_counts": lambda x, y: truesum.dot(counts.to(torch.uint32), y, axis=1, where=mask),
    }


def complex_calls(torch):
    gap = torch.tensor([0, complex(0, math.nan), 0])

    def z(x):
        return torch.complex(x, x.flip(0) ** 2)

    return {
        "norm": lambda x, y: truesum.norm(z(x).conj(), axis=0),
        "dot": lambda x, y: truesum.dot(z(x).conj(), z(y), axis=(0, 1)),
        "dot_real": lambda x, y: truesum.dot(y, z(x) + gap, axis=1, skip_nan=True),
        "average": lambda x, y: truesum.average(z(x), 1, y),
        "nanmean": lambda x, y: truesum.nanmean(z(x) + gap, 1),
        "cumsum": lambda x, y: truesum.cumsum(z(x), 1),
    }


@pytest.mark.parametrize("calls", [real_calls, complex_calls])
def test_first_and_second_derivatives(torch, inputs, calls):
    for name, call in calls(torch).items():
        assert torch.autograd.gradcheck(call, inputs, check_forward_ad=True), name
        assert torch.autograd.gradgradcheck(
            call, inputs, fast_mode=True, check_fwd_over_rev=True
        ), name


@pytest.mark.filterwarnings("ignore")
def test_torch_func_agrees_with_autograd(torch, inputs):
    inputs, both = tuple(tensor.detach() for tensor in inputs), (0, 1)
    for name, call in real_calls(torch).items():

        def loss(x, y, call=call):
            return call(x, y).square().sum()

        curvature = torch.autograd.functional.hessian(loss, inputs)
        for inner in (torch.func.jacrev, torch.func.jacfwd):
            got = torch.func.jacfwd(inner(loss, both), both)(*inputs)
            torch.testing.assert_close(got, curvature, msg=name)


def gradient(torch, function, *values, dtype=None):
    """With respect to the last of them."""
    *others, last = (torch.tensor(v, dtype=dtype or torch.float32) for v in values)
    return torch.autograd.grad(function(*others, last.requires_grad_()).sum(), last)[0]


def test_std_and_the_l1_norm_at_zero_are_as_in_pytorch(torch):
    for ours, theirs in [
        (lambda x: truesum.std(x, 1, correction=1), lambda x: torch.std(x, 1)),
        (lambda x: truesum.norm(x, ord=1), lambda x: torch.linalg.vector_norm(x, 1)),
    ]:
        x = [[3.0, 3, 3], [-1, 0, 1]]
        assert torch.equal(gradient(torch, ours, x), gradient(torch, theirs, x))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_an_offset_does_not_change_a_gradient(torch, dtype):
    """The mean of the shifted values is not of their type, nor near one that is."""
    dtype = getattr(torch, dtype)
    steps, offset = [0, 1, 1, 0, 2, 1, 0], 1 / torch.finfo(dtype).eps
    weights = [1.0, 2, 3, 1, 1, 2, 3]
    for function, others in [
        (lambda x: truesum.var(x, correction=1), []),
        (lambda x: truesum.std(x, correction=0), []),
        (lambda x, w: truesum.average(x, weights=w), [weights]),
    ]:
        near, far = (
            gradient(torch, function, [step + shift for step in steps], *others, dtype=dtype)
            for shift in (0.0, offset)
        )
        torch.testing.assert_close(far, near, rtol=4 * torch.finfo(dtype).eps, atol=0)


def test_the_weights_gradient_survives_an_offset_in_integers(torch):
    times, weights = torch.tensor([0, 4]) + 1_700_000_001, torch.ones(2, requires_grad=True)
    truesum.average(times, weights=weights).backward()
    assert weights.grad.tolist() == [-1, 1]


def test_each_operand_gets_a_gradient_of_its_own_type(torch):
    x = torch.tensor([1, 3], dtype=torch.bfloat16, requires_grad=True)
    y = torch.tensor([1, 1 + 2.0**-30], dtype=torch.float64, requires_grad=True)
    of_x, of_y = torch.autograd.grad(truesum.dot(x, y), (x, y))
    assert torch.equal(of_x, y.bfloat16()) and torch.equal(of_y, x.double())
    got = torch.autograd.grad(truesum.average(x, weights=y), (x, y))
    want = torch.autograd.grad((x * y).sum() / y.sum(), (x, y))
    torch.testing.assert_close(got, want)


def test_narrow_types_do_not_spoil_a_gradient(torch):
    def narrow_std(x):
        return truesum.std(x, correction=0, dtype="float16")

    for scale in (2.0**-40, 2.0**40):
        assert gradient(torch, narrow_std, [0, scale]).tolist() == [-0.5, 0.5]
    many = [1.0, -1.0] * 2**16
    got = gradient(torch, lambda x: truesum.var(x, correction=0), many, dtype=torch.float16)
    assert got.unique().tolist() == [-(2.0**-16), 2.0**-16]


def test_the_gradient_of_cumsum_is_exact(torch):
    x = torch.ones(3, requires_grad=True)
    truesum.cumsum(x).backward(torch.tensor([-1e30, 3, 1e30]))
    assert x.grad[0] == 3


def test_pending_negation_and_conjugation_count(torch):
    z = torch.tensor([1 + 2j, 3 + 6j])
    negated = z.conj().imag
    assert truesum.dot(z.conj(), z).item() == 50
    assert truesum.cumsum(z.conj()).tolist() == [1 - 2j, 4 - 8j]
    assert truesum.cumsum(negated).tolist() == [-2, -8]
    assert truesum.norm(negated, ord=1) == truesum.var(negated, correction=1) == 8
    assert truesum.average(negated, weights=z.real) == -5
    assert truesum.average(z.conj(), weights=negated).item() == 2.5 - 5j


def test_meta_tensors_get_the_same_shapes_and_types(torch):
    def results(device):
        x = torch.ones(2, 3, dtype=torch.int32, device=device)
        w, z = x[:, 0].half(), x.to(torch.complex64)
        spreads = [truesum.var(x, 0, correction=0), truesum.norm(z), truesum.norm(x, ord=1)]
        products = [truesum.average(x, 0, w), truesum.dot(z, x.double(), axis=1)]
        scans = [truesum.cumsum(x), truesum.cumsum(x > 0, 1)]
        return [(result.shape, result.dtype) for result in spreads + products + scans]

    assert results("meta") == results("cpu")


def test_the_operator_passes_opcheck(torch, inputs):
    x, y = inputs
    truesum.sum(x)
    for arguments in (
        (STD, 0, x, None, [1], torch.float32, False, None, None, None, None, None, 1),
        (AVERAGE, 0, x, y, [0, 1], torch.float64, True, x > 0, None),
        (NORM_L1, 0, x, None, [0], torch.float64, False, None, None),
        (CUMSUM, 0, x, None, [0, 1], torch.float64, False, None, None),
    ):
        torch.library.opcheck(torch.ops.truesum.reduce.with_flags, arguments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("calls", [real_calls, complex_calls])
def test_compiling_makes_one_graph_with_the_same_results(torch, inputs, calls):
    functions = list(calls(torch).values())

    def everything(x, y):
        return [function(x, y) for function in functions]

    outcomes = []
    for function in (everything, torch.compile(everything, fullgraph=True, backend="aot_eager")):
        results = function(*inputs)
        loss = sum(result.abs().sum() for result in results)
        outcomes.append([*results, *torch.autograd.grad(loss, inputs)])
    torch.testing.assert_close(outcomes[1], outcomes[0], rtol=1e-13, atol=0)


def test_compiling_with_dynamic_shapes_and_corrections(torch):
    def function(x, weights, correction):
        means = truesum.average(truesum.cumsum(x, 1), 0, weights)
        return truesum.std(means, correction=correction) + truesum.cumsum(x)[-1]

    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, columns, correction in [(2, 5, 1), (6, 7, 2)]:
        x = torch.rand(rows, columns, requires_grad=True)
        results = [f(x, torch.arange(1, rows + 1), correction) for f in (function, compiled)]
        assert torch.equal(*results)
        torch.testing.assert_close(*[torch.autograd.grad(result, x) for result in results])


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(40_000, 1), (300, 70)])
def test_a_replayed_graph_sees_new_data(shape, dtype):
    on, size = backend_named("torch-cuda"), math.prod(shape)
    weights = oracle.make("lognormal", shape[0], "float64")[:, None]
    x, w = on.put(oracle.make("normal", size, dtype).reshape(shape)), on.put(weights)
    graph = on.torch.cuda.CUDAGraph()
    with on.torch.cuda.graph(graph):
        spread, mean = truesum.var(x, 0, correction=1), truesum.average(x, 0, w)
        prefixes = truesum.cumsum(x, 0)
    for kind in ("cancel", "normal", "wide"):
        values = oracle.make(kind, size, dtype).reshape(shape)
        x.copy_(on.put(values))
        graph.replay()
        on.compare(spread, "var", values, axis=0, correction=1)
        on.compare(mean, "average", values, weights, axis=0)
        oracle.assert_same_bits(on.get(prefixes), oracle.expected_prefixes(values, 0))


@pytest.mark.gpu
@pytest.mark.parametrize("compiles", [False, True])
def test_gradients_on_a_gpu_are_those_on_the_cpu(torch, inputs, compiles):
    def loss(x, y):
        spreads = truesum.std(x, 0, correction=1) + truesum.cumsum(x, 0) * y
        return truesum.norm(spreads, ord=1) * truesum.average(x, weights=y)

    on_gpu = [tensor.detach().cuda().requires_grad_() for tensor in inputs]
    got = torch.compile(loss, fullgraph=True, backend="aot_eager", disable=not compiles)(*on_gpu)
    want = loss(*inputs)
    assert got.item() == want.item()
    gradients = torch.autograd.grad(got, on_gpu), torch.autograd.grad(want, inputs)
    torch.testing.assert_close(*gradients, check_device=False)
