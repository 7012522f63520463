"""Autograd, compilation, and the PyTorch features that must work or raise."""

import subprocess
import sys

import pytest

import truesum
from truesum._codes import DOT, MEAN, NORM, SUM

pytestmark = pytest.mark.heavy


def sample(torch, device, *shape, dtype="float64", seed=0):
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(shape, dtype=getattr(torch, dtype), generator=generator)
    return x.to(device).requires_grad_()


def calls(torch, device):
    """Functions of x, of shape (4, 3), and y, of shape (3,)."""
    mask = torch.tensor([[1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]], device=device).bool()
    holes = torch.where(mask, 0.0, torch.nan)
    offsets = torch.tensor([1, 1, 3], device=device)
    keys, dropped = torch.tensor([[2, 0, 2, 1], [1, -1, 1, 9]], device=device)
    each = torch.tensor([[1, 0, 1], [5, 5, -1], [0, 0, 1], [1, 1, 0]], device=device).to(torch.int8)
    return {
        "groups": lambda x, y: truesum.group_sum(x, keys, 4),
        "groups_of_columns": lambda x, y: truesum.group_mean(x, keys[1:], 3, axis=-1),
        "groups_where": lambda x, y: truesum.group_sum(x, dropped, 2, where=dropped == 1),
        "groups_skip_nan": lambda x, y: truesum.group_mean(
            x + holes, keys, 4, skip_nan=True
        ).nan_to_num(),
        "groups_of_elements": lambda x, y: truesum.group_mean(x, each, 2, where=mask).nan_to_num(),
        "index_add": lambda x, y: truesum.index_add(y, keys, x[:, 0], where=keys > 0),
        "index_add_counts": lambda x, y: truesum.index_add(y, keys, keys),
        "sum": lambda x, y: truesum.sum(x),
        "sum_axis": lambda x, y: truesum.sum(x, dim=0, keepdim=True, where=mask),
        "sum_no_axes": lambda x, y: truesum.mean(x, ()),
        "mean": lambda x, y: truesum.mean(x, -1),
        "mean_where": lambda x, y: truesum.mean(x, 0, where=mask),
        "nansum": lambda x, y: truesum.nansum(x + holes, 1),
        "nanmean": lambda x, y: truesum.nanmean(x + holes, 0),
        "norm": lambda x, y: truesum.norm(x),
        "norm_where": lambda x, y: truesum.norm(x + holes, axis=1, where=mask),
        "dot": lambda x, y: truesum.dot(x[0], y),
        "dot_broadcast": lambda x, y: truesum.dot(x + holes, y, axis=(1, 0), where=mask),
        "dot_outer": lambda x, y: truesum.dot(y, x[:, :1], axis=0),
        "segments": lambda x, y: truesum.segment_sum(x, offsets),
        "complex": lambda x, y: truesum.mean(torch.complex(x, y * x).conj(), 0),
    }


def test_first_and_second_derivatives(torch, device):
    inputs = (sample(torch, device, 4, 3), sample(torch, device, 3, seed=1))
    for name, call in calls(torch, device).items():
        assert torch.autograd.gradcheck(call, inputs, fast_mode=True, check_forward_ad=True), name
        assert torch.autograd.gradgradcheck(
            call, inputs, fast_mode=True, check_fwd_over_rev=True
        ), name


def test_the_norms_gradient_is_zero_at_zero(torch, device):
    x = torch.tensor([[0.0, 0.0], [3.0, 4.0]], device=device, requires_grad=True)
    truesum.norm(x, axis=1).sum().backward()
    assert torch.equal(x.grad.cpu(), torch.tensor([[0.0, 0.0], [0.6, 0.8]]))


def test_a_half_precision_means_gradient_does_not_vanish(torch, device):
    x = torch.ones(2**17, dtype=torch.float16, device=device, requires_grad=True)
    truesum.nanmean(x).backward()
    assert x.grad.dtype == torch.float16
    assert x.grad.unique().tolist() == [2.0**-17]


def test_a_wider_result_gives_a_gradient_of_the_inputs_type(torch, device):
    x = sample(torch, device, 5, dtype="bfloat16")
    truesum.dot(x, x, dtype=torch.float64).backward()
    assert torch.equal(x.grad, 2 * x.detach())


def test_a_narrower_result_does_not_coarsen_the_norms_gradient(torch, device):
    for scale in (1, 2.0**-40, 2.0**40):
        x = torch.tensor([scale, 2 * scale], dtype=torch.float64, device=device).requires_grad_()
        (got,) = torch.autograd.grad(truesum.norm(x, dtype="float16"), x)
        assert torch.equal(got, torch.autograd.grad(truesum.norm(x), x)[0])


def test_no_grad_and_inference_mode(torch, device):
    x = torch.nn.Parameter(torch.ones(3, device=device))
    for mode in (torch.inference_mode, torch.no_grad):
        with mode():
            assert not truesum.sum(x).requires_grad
    assert not truesum.sum(x.detach()).is_inference()
    assert truesum.sum(x).requires_grad


def test_out_takes_part_in_autograds_checks(torch):
    x, out = sample(torch, "cpu", 3), torch.ones((), dtype=torch.float64)
    with pytest.raises(RuntimeError, match="out does not support autograd"):
        truesum.sum(x, out=out)
    for where in (None, x > 0):
        product = (x * out).sum()
        truesum.sum(x.detach(), out=out, where=where)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product.backward()


def test_pending_negation_and_conjugation_count(torch, device):
    z = torch.tensor([1 + 2j, 3 + 5j], device=device)
    assert truesum.sum(z.conj()).item() == 4 - 7j
    assert truesum.sum(z.conj().imag).item() == -7
    assert truesum.dot(z.conj().imag, z.real).item() == -17
    assert truesum.Accumulator().add([z.conj().imag, z.real]).sum() == -3


def test_tensors_with_no_plain_memory(torch):
    with pytest.raises(TypeError, match="dense"):
        truesum.sum(torch.eye(3).to_sparse())
    with pytest.raises(TypeError, match="float8.*not supported"):
        truesum.sum(torch.ones(3).to(torch.float8_e4m3fn))
    assert truesum.sum(torch.ones(2, 3, device="meta"), 0).shape == (3,)


def exported(torch, function, *example):
    class Model(torch.nn.Module):
        def forward(self, *inputs):
            return function(*inputs)

    return torch.export.export(Model(), example).module()


@pytest.mark.filterwarnings("ignore")
def test_every_route_gives_an_exact_tangent(torch, device):
    x, tangent = torch.ones(3, device=device), torch.tensor([1e30, 3, -1e30], device=device)
    forward_ad = torch.autograd.forward_ad
    compiled = torch.compile(lambda v: truesum.sum(v), backend="eager")
    for function in (truesum.sum, exported(torch, truesum.sum, x), compiled):
        assert function(x) == 3
        with forward_ad.dual_level():
            assert forward_ad.unpack_dual(function(x)).tangent is None
            assert forward_ad.unpack_dual(function(forward_ad.make_dual(x, tangent))).tangent == 3
    for function in (truesum.sum, exported(torch, truesum.sum, x)):
        assert torch.func.jvp(function, (x,), (tangent,))[1] == 3
    infinite = torch.tensor([torch.inf, 1, 1], device=device)
    assert torch.func.jvp(lambda v: truesum.dot(v, x), (infinite,), (tangent,))[1] == 3


@pytest.mark.filterwarnings("ignore")
def test_torch_func_agrees_with_autograd(torch, device):
    inputs = (sample(torch, device, 4, 3).detach(), sample(torch, device, 3, seed=1).detach())
    func, both = torch.func, (0, 1)
    for name in calls(torch, device).keys() - {"complex"}:  # vmap cannot batch its conj()

        def loss(x, y, name=name):
            return calls(torch, device)[name](x, y).square().sum() ** 2

        slopes = torch.autograd.functional.jacobian(loss, inputs)
        for function in (loss, exported(torch, loss, *inputs)):
            for transform in (func.grad, func.jacfwd):
                torch.testing.assert_close(transform(function, both)(*inputs), slopes, msg=name)
        curvature = torch.autograd.functional.hessian(loss, inputs)
        for inner in (func.jacrev, func.jacfwd):
            got = func.jacfwd(inner(loss, both), both)(*inputs)
            torch.testing.assert_close(got, curvature, msg=name)
    rows = torch.tensor([[1e30, 3, -1e30], [1, 2, 6]], device=device)
    assert torch.vmap(truesum.sum)(rows).tolist() == [3, 9]


@pytest.mark.filterwarnings("ignore")
def test_a_tangent_that_cannot_be_carried_is_refused(torch):
    x, forward_ad = torch.ones(3), torch.autograd.forward_ad
    total_norm = truesum.torch.get_total_norm
    for function in (total_norm, exported(torch, total_norm, x)):
        # An exported graph that raises inside no_grad can leave gradients off.
        with torch.enable_grad(), pytest.raises(NotImplementedError, match="no forward-mode"):
            torch.func.jvp(function, (x,), (x,))
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            total_norm(dual)
        with pytest.raises(TypeError, match="requires a gradient"):
            truesum.dot(x.numpy(), dual)


def test_a_gradient_is_not_lost_to_another_library(torch):
    with pytest.raises(RuntimeError, match="out does not support autograd"):
        truesum.sum(torch.ones(2).numpy(), out=torch.zeros((), requires_grad=True))
    x = sample(torch, "cpu", 3)
    with pytest.raises(TypeError, match="requires a gradient"):
        truesum.dot(x.detach().numpy(), x)
    with pytest.raises(TypeError, match="floats and ints"):
        truesum.sum([x[0], x[1]])


def test_a_default_device_is_not_taken_for_a_tracer(torch, device):
    x = torch.tensor([1e30, 3, -1e30], device=device)

    def uses_an_operator():
        with torch.autograd.profiler.profile() as profile:
            results = [truesum.sum(x, where=[True] * 3), truesum.torch.get_total_norm(x[1])]
        assert [(result.device.type, result.item()) for result in results] == [(device, 3)] * 2
        return any(event.name.startswith("truesum::") for event in profile.function_events)

    with torch.device("meta"):
        assert not uses_an_operator()
        with torch.overrides.BaseTorchFunctionMode():
            assert uses_an_operator()


def test_a_subclass_keeps_its_class_and_its_gradient(torch):
    class Tagged(torch.Tensor):
        pass

    x = sample(torch, "cpu", 3)
    total = truesum.sum(x.as_subclass(Tagged))
    total.backward()
    assert type(total) is Tagged
    assert x.grad.tolist() == [1, 1, 1]


@pytest.mark.filterwarnings("ignore")
def test_tracers_record_the_call_and_not_its_value(torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    def function(x):
        return truesum.sum(x)

    example = torch.ones(4)
    for traced in (
        make_fx(function)(example),
        make_fx(function, pre_dispatch=True)(example),
        make_fx(function, tracing_mode="symbolic")(example),
        *([torch.jit.trace(function, example)] if hasattr(torch.jit, "trace") else []),
        exported(torch, function, example),
    ):
        assert traced(torch.tensor([1e30, 1, -1e30, 2])) == 3


def test_the_operators_pass_opcheck(torch, device):
    x, y = sample(torch, device, 4, 3), sample(torch, device, 3, seed=1)
    offsets = torch.tensor([0, 1, 4], device=device)
    truesum.torch.get_total_norm(x)
    operators = torch.ops.truesum
    for arguments in (
        (NORM, 0, x, None, [0, 1], torch.float32, False, None, None),
        (DOT, 0, x, y, [1], torch.float64, True, x > 0, None),
        (SUM, 0, x, None, [0], torch.float64, False, None, offsets),
        (MEAN, 0, x, None, [1], torch.float32, False, None, None, offsets // 3, 2),
        (SUM, 0, x[0], None, [0], torch.float64, False, None, None, offsets // 3, None, y),
    ):
        torch.library.opcheck(operators.reduce.with_flags, arguments)
    tensors = [x.detach(), y.detach().float()]
    torch.library.opcheck(operators.sum_squares.default, (tensors,))
    torch.library.opcheck(operators.root.default, (operators.sum_squares(tensors), torch.float32))


def test_the_operator_in_graphs_that_the_first_release_exported(torch):
    x = torch.tensor([1e30, 6, torch.nan, -1e30], requires_grad=True)
    truesum.torch.get_total_norm(x)
    nanmean = 10
    result = torch.ops.truesum.reduce.default(x, None, None, None, nanmean, [0], False, x.dtype)
    assert result == 2
    assert torch.autograd.grad(3 * result, x)[0].tolist() == [1, 1, 0, 1]


def test_compiling_makes_one_graph_with_the_same_results(torch, device):
    functions = list(calls(torch, device).values())[:-1]

    def everything(x, y):
        results = [function(x, y) for function in functions]
        return [*results, truesum.sum(x, dtype="float32"), truesum.segment_sum(x, [0, 2])]

    inputs = (sample(torch, device, 4, 3), sample(torch, device, 3, seed=1))
    outcomes = []
    for function in (everything, torch.compile(everything, fullgraph=True, backend="aot_eager")):
        results = function(*inputs)
        outcomes.append([*results, *torch.autograd.grad(sum(r.sum() for r in results), inputs)])
    for eager, compiled in zip(*outcomes, strict=True):
        torch.testing.assert_close(compiled, eager, rtol=1e-14, atol=0)


def test_compiling_with_dynamic_shapes_and_out(torch):
    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def function(x, out):
        truesum.sum(x, 1, out=out)
        return truesum.torch.get_total_norm([x, out])

    for rows in (2, 5):
        out = torch.empty(rows)
        norm = function(torch.ones(rows, 3), out)
        assert out.tolist() == [3] * rows
        assert norm == torch.tensor(12.0 * rows).sqrt()


def test_compiled_autograd(torch):
    x = torch.ones(4, requires_grad=True)
    losses = [truesum.mean(x), exported(torch, truesum.mean, x)(x)]
    with torch._dynamo.config.patch(compiled_autograd=True):
        for loss in losses:
            torch.compile(lambda loss: loss.backward(), backend="eager")(loss)
    assert x.grad.tolist() == [0.5] * 4


def test_a_processs_first_call_may_be_compiled(torch):
    program = (
        "import torch, truesum\n"
        "f = torch.compile(lambda x: truesum.sum(x) * 2, fullgraph=True, backend='eager')\n"
        "assert f(torch.tensor([1e30, 1, -1e30])) == 2"
    )
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)


def test_inductor_with_reduced_overhead_sees_new_data(torch, device):
    step = torch.compile(lambda x: truesum.sum(x), fullgraph=True, mode="reduce-overhead")
    for value in range(5):
        x = torch.zeros(300_000, device=device)
        x[:3] = torch.tensor([1e30, value, -1e30])
        x.requires_grad_()
        torch.compiler.cudagraph_mark_step_begin()
        total = step(x)
        assert total.item() == value
        total.backward()
        assert x.grad.unique().tolist() == [1]


@pytest.mark.gpu
def test_a_replayed_graph_sees_new_data(torch):
    x = torch.zeros(1000, 1000, device="cuda")
    running = truesum.Accumulator(device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [truesum.sum(x), truesum.mean(x, 0)[0], truesum.torch.get_total_norm([x])]
        results.append(truesum.Accumulator(device="cuda").add(x).sum())
        running.add(x)
    for value in (1, 2, 3):
        x.fill_(value)
        graph.replay()
        assert [r.item() for r in results] == [1e6 * value, value, 1e3 * value, 1e6 * value]
    assert (running.sum().item(), running.count) == (6e6, 3_000_000)
