"""Common calls stay out of Python's routes, and give what the routes give."""

import numpy as np
import pytest
from keyed import expected_groups, expected_index_add

import truesum
from backends import backend_named
from oracle import assert_same_bits, expected_prefixes, expected_segments, make
from truesum import _routes

NAMES = [
    "numpy",
    pytest.param("torch-cpu", marks=pytest.mark.heavy),
    pytest.param("torch-cuda", marks=[pytest.mark.heavy, pytest.mark.gpu]),
]


@pytest.fixture
def on(request, monkeypatch):
    """A back end on which a call that leaves the shortcut fails."""
    backend = backend_named(request.param)
    if request.param != "numpy" and not hasattr(backend.torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("the shortcut needs PyTorch 2.10")
    truesum.sum(backend.put(np.ones(1)), dtype="float64", where=True)  # a route registers these
    monkeypatch.setattr(_routes, "reduce", lambda request: pytest.fail("it took a route"))
    return backend


@pytest.mark.parametrize("on", NAMES, indirect=True)
@pytest.mark.parametrize("dtype", ["float32", "int16", "uint8", "bool"])
def test_axes_masks_broadcasting_and_integers(on, dtype):
    x, y = make("wide", 24, dtype).reshape(2, 1, 12), make("normal", 36, dtype).reshape(3, 12)
    where = make("normal", 12, "bool")
    for axis in (-1, (2, 0), (1,), (), (0, 1, 2)):
        for options in ({}, {"keepdims": True, "where": where}, {"dtype": "float64"}):
            for op in ("sum", "nanmean", "norm"):
                on.check(op, x, axis=axis, **options)
            on.check("dot", y, x, axis=axis, **options)
    got = truesum.segment_sum(on.put(y), on.put(np.array([0, 0, 2])), dtype="float64")
    assert_same_bits(on.get(got), expected_segments(y, [0, 0, 2], dtype="float64"))


@pytest.mark.parametrize("on", NAMES[:2], indirect=True)
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_statistics(on, dtype):
    x, weights = make("wide", 9, dtype).reshape(3, 3), make("normal", 3, "float64")
    for axis in (None, 0, -1):
        on.check("nanstd", x, axis=axis, correction=1)
        on.check("norm", x, axis=axis, ord=1)
        got = truesum.average(on.put(x), axis, on.put(weights))
        on.compare(got, "average", x, weights[:, None] if axis == 0 else weights, axis=axis)
        got = truesum.cumsum(on.put(x), axis, dtype="float64")
        assert_same_bits(on.get(got), expected_prefixes(x, axis, dtype="float64"))


@pytest.mark.parametrize("on", NAMES, indirect=True)
def test_keys(on):
    x, keys = make("normal", 9, "float32").reshape(3, 3), np.array([1, -1, 1])
    for axis in (0, -1):
        operands, options = (on.put(x), on.put(keys)), {"axis": axis, "where": on.put(keys > 0)}
        want = expected_groups("mean", x, keys, 2, axis=axis, where=keys > 0)
        assert_same_bits(on.get(truesum.group_mean(*operands, 2, **options)), want)
        target = on.put(np.ones((3, 3)))
        want = expected_index_add(np.ones((3, 3)), keys, x, axis=axis, where=keys > 0)
        for out in (None, target):
            got = truesum.index_add(target, *operands[::-1], out=out, **options)
            assert_same_bits(on.get(got), want)


@pytest.mark.parametrize("on", NAMES, indirect=True)
def test_64_axes_in_a_list(on):
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        pytest.skip("NumPy has 32 axes at most")
    x = on.put(np.ones((1,) * 62 + (2, 3)))
    assert on.get(truesum.sum(x, [*range(62), 63])).tolist() == [3, 3]


@pytest.mark.parametrize("on", NAMES[1:], indirect=True)
def test_a_result_is_an_ordinary_tensor(on):
    for shape in [(5,), (2, 3, 4, 5), (2, 0, 3, 5)]:
        x = on.put(np.ones(shape, np.float32))
        for keepdim in (False, True):
            ours, theirs = truesum.sum(x, -1, keepdim=keepdim), x.sum(-1, keepdim=keepdim)
            assert (ours.stride(), ours.device) == (theirs.stride(), theirs.device)
            assert ours.equal(theirs) and ours.resize_(100).shape == (100,)
    with on.torch.inference_mode():
        assert truesum.sum(x).is_inference()


@pytest.mark.parametrize("on", NAMES[1:], indirect=True)
def test_gradients(on):
    x, y = (on.put(np.arange(1.0, n + 1)).requires_grad_() for n in (6, 3))
    where, axes = on.put(np.array([True, False, True])), [0]
    results = [
        truesum.mean(x.view(2, 3), axes, where=where).sum(),
        truesum.dot(x.detach().view(2, 3), y, axis=(0, 1)),
        truesum.sum(x[0]),
    ]
    axes[0] = 1  # the call has taken a copy
    sum(results).backward()
    assert x.grad.tolist() == [1.5, 0, 0.5, 0.5, 0, 0.5]
    assert y.grad.tolist() == [5, 7, 9]


@pytest.mark.parametrize("on", NAMES[1:], indirect=True)
def test_only_a_gradient_that_needs_x_minds_a_change_to_it(on):
    leaf = on.put(np.array([3.0, 4.0])).requires_grad_()
    x = leaf * 1
    total, norm = truesum.sum(x), truesum.norm(x)
    x.mul_(2)
    assert on.torch.autograd.grad(total, leaf, retain_graph=True)[0].tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        norm.backward()
