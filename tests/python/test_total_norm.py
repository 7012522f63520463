"""truesum.torch's gradient norms, in one process."""

import numpy as np
import pytest

import oracle
import truesum
from backends import backend_named

pytestmark = pytest.mark.heavy

SHAPES = [(70, 300), (0,), (), (5, 1, 3), (20_001,), (768,)]


@pytest.fixture(params=["torch-cpu", pytest.param("torch-cuda", marks=pytest.mark.gpu)])
def on(request):
    return backend_named(request.param)


def arrays(*dtypes):
    return [
        oracle.make("lognormal", int(np.prod(shape)), dtypes[i % len(dtypes)], i).reshape(shape)
        for i, shape in enumerate(SHAPES)
    ]


def with_gradients(on, values):
    params = [on.torch.nn.Parameter(on.put(np.zeros_like(x))) for x in values]
    for param, x in zip(params, values, strict=True):
        param.grad = on.put(x)
    return params


@pytest.mark.parametrize(
    ("dtypes", "widest"),
    [
        (["float32"], "float32"),
        (["bfloat16"], "bfloat16"),
        (["float16", "bfloat16"], "float32"),
        (["float32", "float64", "float16"], "float64"),
    ],
)
def test_the_norm_is_exact(on, dtypes, widest):
    values = arrays(*dtypes) * 30
    want = oracle.rounded_sqrt(30 * sum(oracle.exact_dot(x, x) for x in values[:6]), widest)
    got = truesum.torch.get_total_norm(on.put(x) for x in values)
    oracle.assert_same_bits(on.get(got), np.array(want, widest))


def test_strided_complex_single_and_no_tensors(on):
    z = on.put(np.array([[1 + 2j, 9], [2 - 4j, 9]], np.complex64))
    assert truesum.torch.get_total_norm([z[:, 0].conj()]).item() == 5
    assert truesum.torch.get_total_norm(z.real.T[0, 1]).item() == 2
    assert truesum.torch.get_total_norm([]).item() == 0


def test_what_is_not_a_float_tensor_is_refused(on):
    with pytest.raises(TypeError, match="not torch.int64"):
        truesum.torch.get_total_norm([on.put(np.arange(3))])
    with pytest.raises(TypeError, match="expected tensors, not NoneType"):
        truesum.torch.get_total_norm([None])
    state = {on.put(np.ones(1)): on.put(np.float32([3, 4]))}
    with pytest.raises(TypeError, match="would give its keys"):
        truesum.torch.get_total_norm(state)
    assert truesum.torch.get_total_norm(state.values()) == 5


@pytest.mark.parametrize("max_norm", [0.5, 1e30])
def test_clipping_is_pytorchs_given_the_exact_norm(on, max_norm):
    values = arrays("float32")
    ours, theirs = with_gradients(on, values), with_gradients(on, values)
    unused = on.torch.nn.Parameter(on.put(np.ones(2)))
    norm = truesum.torch.clip_grad_norm_(iter([*ours, unused]), max_norm)
    assert norm == truesum.torch.get_total_norm([param.grad for param in theirs])
    if not hasattr(on.torch.nn.utils, "clip_grads_with_norm_"):
        pytest.skip("PyTorch takes a given norm from version 2.6")
    on.torch.nn.utils.clip_grads_with_norm_(theirs, max_norm, norm)
    for mine, reference in zip(ours, theirs, strict=True):
        oracle.assert_same_bits(on.get(mine.grad), on.get(reference.grad))


@pytest.mark.parametrize("order", [1, 0, "inf", -np.inf])
def test_other_orders(on, order):
    values = [x for x in arrays("float32", "bfloat16") if x.size]
    sizes = np.concatenate([abs(x).astype("float32").ravel() for x in values])
    wants = {1: oracle.expected("sum", sizes), 0: len(values), "inf": sizes.max()}
    want = np.float32(wants.get(order, sizes.min()))
    got = truesum.torch.get_total_norm(map(on.put, values), order, True, False)
    oracle.assert_same_bits(on.get(got), want)
    assert truesum.torch.get_total_norm([], order) == 0

    params = with_gradients(on, [np.float32([1, -1]), np.float32([1])])
    norm = truesum.torch.clip_grad_norm_(parameters=params, max_norm=0.5, norm_type=order)
    assert params[1].grad.item() == pytest.approx(0.5 / norm.item(), rel=1e-5)


def test_pytorchs_other_arguments(on):
    (param,) = with_gradients(on, [np.float16([6e4, 6e4, 6e4, 6e4])])
    assert truesum.torch.get_total_norm(param.grad, dtype=on.torch.float32) == 12e4
    with pytest.raises(TypeError, match="at least as wide"):
        truesum.torch.get_total_norm(param.grad, dtype=on.torch.bfloat16)
    with pytest.raises(RuntimeError, match="order 2.0 is non-finite"):
        truesum.torch.clip_grad_norm_(params=param, max_norm=1, error_if_nonfinite=True)
    with pytest.raises(ValueError, match="norm_type must be"):
        truesum.torch.clip_grad_norm_(param, 1, 3)
    assert param.grad.tolist() == [6e4] * 4


def test_half_gradients_survive_a_norm_that_overflows_their_type(on):
    (param,) = with_gradients(on, [np.full(4, 2.0**15, np.float16)])
    assert truesum.torch.clip_grad_norm_(param, 8).item() == np.inf
    assert param.grad.tolist() == [4] * 4


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("max_norm", [1e-3, 0.3, 7e3])
def test_the_scale_is_not_rounded_to_16_bits(on, dtype, max_norm):
    values = [np.linspace(-6000, 5000, n).astype(dtype) for n in (64, 1000)]
    values.append(np.array(3000, dtype))
    params = with_gradients(on, values)
    truesum.torch.clip_grad_norm_(params, max_norm)
    norm = oracle.rounded_sqrt(sum(oracle.exact_dot(x, x) for x in values), "float32")
    scale = on.get(max_norm / on.put(np.float32(norm)))
    for param, x in zip(params, values, strict=True):
        oracle.assert_same_bits(on.get(param.grad), (x.astype("float32") * scale).astype(dtype))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex64"])
def test_gradients_survive_a_norm_that_overflows_float32(on, dtype):
    (param,) = with_gradients(on, [np.full(16, 2.0**127, dtype)])
    assert truesum.torch.clip_grad_norm_(param, 8).item() == np.inf
    assert param.grad.tolist() == [2] * 16


@pytest.mark.filterwarnings("error")
def test_an_iterator_that_is_used_up_gets_a_warning(on):
    params = with_gradients(on, [np.float32([3, 4])])
    for function in (truesum.torch.get_total_norm, lambda p: truesum.torch.clip_grad_norm_(p, 5)):
        for used in (iter(params), (param for param in params)):
            function(used)
            with pytest.warns(UserWarning, match="gave no tensors.*pass a list"):
                assert function(used) == 0
        assert function([]) == 0
    assert truesum.torch.clip_grad_norm_(params, 5).item() == pytest.approx(5)


def test_clipping_compiles(on):
    params = with_gradients(on, [np.float32([3]), np.float16([4])])
    clip = on.torch.compile(truesum.torch.clip_grad_norm_, fullgraph=True, backend="aot_eager")
    assert clip(params, 2.5) == 5
    assert [param.grad.item() for param in params] == pytest.approx([1.5, 2])


@pytest.mark.gpu
def test_the_host_does_not_wait():
    on = backend_named("torch-cuda")
    params = with_gradients(on, arrays("float32", "bfloat16"))
    truesum.torch.clip_grad_norm_(params, 1.0)  # loads the kernels
    on.torch.cuda.synchronize()
    on.torch.cuda._sleep(2_000_000_000)
    truesum.torch.clip_grad_norm_(params, 0.5)
    assert not on.torch.cuda.current_stream().query()
