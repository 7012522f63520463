"""PyTorch's own OpInfo samples: shapes, types, values, gradients and errors match PyTorch's."""

import contextlib
import functools

import pytest

import truesum
from backends import need

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]

FUNCTIONS = [
    *("sum", "nansum", "mean", "nanmean", "var", "var.unbiased", "std", "std.unbiased", "cumsum"),
    *("dot", "linalg.vector_norm", "index_add", "scatter_add", "bincount"),
]
SWITCHED = [
    *FUNCTIONS,
    *("var_mean", "std_mean", "vdot", "norm", "index_put", "index_select", "gather", "__getitem__"),
    *("scatter_reduce.sum", "scatter_reduce.mean", "scatter_reduce.amax"),
    *("nn.functional.embedding", "nn.functional.mse_loss", "nn.functional.normalize"),
]
TYPES = ["float64", "float32", "bfloat16", "complex128", "int32", "bool"]


@functools.cache
def operators():
    need("expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    return {op.full_name: op for op in op_db}


def samples(torch, op, device):
    for dtype in [getattr(torch, name) for name in TYPES]:
        if op.supports_dtype(dtype, device):
            differentiates = dtype in (torch.float64, torch.complex128) and op.supports_autograd
            yield from op.sample_inputs(device, dtype, requires_grad=differentiates)


def cannot_be_exact(name, sample):
    """The calls that the manual lists."""
    is_complex = sample.input.is_complex()
    if name.startswith(("var", "std")):
        correction = sample.kwargs.get("correction") or 0
        return is_complex or correction < 0 or correction % 1 != 0
    if "norm" in name:
        order = sample.kwargs.get("ord", sample.kwargs.get("p", (*sample.args, 2)[0]))
        return order not in (2, None, "fro", 0, float("inf"), -float("inf")) and (
            order != 1 or is_complex
        )
    return name == "index_add" and is_complex and sample.kwargs.get("alpha", 1) != 1


def with_gradients(torch, function, sample):
    result = function(sample.input, *sample.args, **sample.kwargs)
    results = list(result) if isinstance(result, tuple) else [result]
    arguments = (sample.input, *sample.args, *sample.kwargs.values())
    leaves = [a for a in arguments if getattr(a, "requires_grad", False)]
    if results[0].requires_grad and results[0].isfinite().all():
        weights = torch.arange(results[0].numel(), device=results[0].device) % 3 + 1
        weights = weights.reshape(results[0].shape).to(results[0].dtype)
        results += torch.autograd.grad(results[0], leaves, weights, materialize_grads=True)
    return results


def assert_agree(torch, name, got, want, sample):
    for mine, theirs in zip(got, want, strict=True):
        if name.startswith(
            ("var", "std")
        ):  # with too few terms ours is NaN, and PyTorch's may be inf
            mine, theirs = (torch.where(t.isinf(), torch.nan, t) for t in (mine, theirs))
        options = sample.kwargs.get("dtype"), sample.input.dtype, theirs.dtype
        # PyTorch's error grows with the terms, which are as large as 9 and may cancel.
        error = max(torch.finfo(t).eps for t in (*options, torch.float64) if is_inexact(t))
        tolerance = {"rtol": 8 * error, "atol": 256 * error} if is_inexact(theirs.dtype) else {}
        torch.testing.assert_close(
            mine, theirs, equal_nan=True, **tolerance, msg=lambda text: f"{sample}\n{text}"
        )


def is_inexact(dtype):
    return dtype is not None and (dtype.is_floating_point or dtype.is_complex)


def ours(op):
    return getattr(truesum.torch, op.name.removeprefix("linalg."))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_agrees_with_pytorchs(torch, device, name):
    op, compared = operators()[name], 0
    for sample in samples(torch, op, device):
        want = with_gradients(torch, op, sample)
        try:
            got = with_gradients(torch, ours(op), sample)
        except (TypeError, ValueError):
            if not cannot_be_exact(name, sample):
                raise
            continue
        assert_agree(torch, name, got, want, sample)
        compared += 1
    assert compared


@pytest.mark.parametrize("name", SWITCHED)
def test_the_switch_agrees_with_pytorch(torch, device, name):
    op = operators()[name]
    cases = [(s, with_gradients(torch, op, s)) for s in samples(torch, op, device)]
    assert cases
    with truesum.torch.exact():
        for sample, want in cases:
            is_strict = not cannot_be_exact(name, sample)
            with truesum.torch.exact(strict=is_strict):
                assert_agree(torch, name, with_gradients(torch, op, sample), want, sample)
                if op.supports_out and len(want) == 1 and not sample.input.requires_grad:
                    out = want[0].new_empty(0)
                    assert op(sample.input, *sample.args, **sample.kwargs, out=out) is out
                    assert_agree(torch, name, [out], want, sample)
                if op.inplace_variant and want[0].dtype == sample.input.dtype:

                    def in_place(x, *arguments, **options):
                        return op.inplace_variant(x.clone(), *arguments, **options)

                    assert_agree(torch, name, with_gradients(torch, in_place, sample), want, sample)


def test_what_pytorch_refuses_is_refused(torch):
    refused = 0
    for name in SWITCHED:
        op = operators()[name]
        cases = list(op.error_inputs("cpu")) if op.error_inputs_func else []
        with truesum.torch.exact() if cases else contextlib.nullcontext():
            for case in cases:
                sample = case.sample_input
                with pytest.raises(case.error_type, match=case.error_regex):
                    op(sample.input, *sample.args, **sample.kwargs)
                refused += 1
        for case in cases if name in FUNCTIONS else []:
            sample = case.sample_input
            with pytest.raises((TypeError, ValueError, RuntimeError, IndexError)):
                ours(op)(sample.input, *sample.args, **sample.kwargs)
    assert refused > 20
