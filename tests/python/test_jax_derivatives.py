"""Derivatives under JAX, in both modes and nested."""

import numpy as np
import pytest
from jax_cases import CASES, GROUPS

import oracle
import truesum
from oracle import assert_same_bits

pytestmark = pytest.mark.heavy
CANCELS = np.float32([1e30, 3, -1e30])
LINEAR = ("sum", "nansum", "cumsum", "group_sum", "segment_sum", "index_add")


def smooth(case, jax):
    """The case as a function of its floats, which are made moderate but keep their NaNs."""
    operands = case.make((5, 4), "float64")
    places = [i for i, a in enumerate(operands) if a.dtype.kind == "f"]
    rng = np.random.default_rng(1)

    def moderate(a):
        fresh = rng.uniform(0.5, 2, a.shape) * rng.choice([-0.2, 1, 1], a.shape)
        return np.where(a == a, fresh, np.nan)

    def call(*floats):
        given = dict(zip(places, floats, strict=True))
        result = case.call(*[given.get(i, a) for i, a in enumerate(operands)])
        return jax.numpy.where(result == result, result, 0)  # the mean of nothing

    return call, [moderate(operands[i]) for i in places]


def check_against_differences(jax, call, point):
    """The first derivative in both modes, and then those of the gradient."""
    rng = np.random.default_rng(2)

    def like(a):
        turn = np.exp(6j * rng.random(a.shape)) if a.dtype.kind == "c" else 1
        return (rng.standard_normal(a.shape) * turn).astype(a.dtype)

    def pair(cotangents, tangents):
        return sum(np.sum(c * t).real for c, t in zip(cotangents, tangents, strict=True))

    weights = like(jax.eval_shape(call, *point))
    for function in (lambda *a: (call(*a),), lambda *a: jax.vjp(call, *a)[1](weights)):
        steps, function = [like(a) for a in point], jax.jit(function)
        ahead, behind = (
            function(*[np.asarray(a) + h * s for a, s in zip(point, steps, strict=True)])
            for h in (1e-6, -1e-6)
        )
        tangents = jax.jvp(function, point, steps)[1]
        for got, a, b in zip(tangents, ahead, behind, strict=True):
            want = (np.asarray(a) - np.asarray(b)) / 2e-6
            np.testing.assert_allclose(got, want, 1e-5, 1e-7, equal_nan=False)
        cotangents = tuple(like(t) for t in tangents)
        gradients = jax.vjp(function, *point)[1](cotangents)
        assert pair(steps, map(np.asarray, gradients)) == pytest.approx(
            pair(cotangents, map(np.asarray, tangents))
        )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_against_finite_differences(on_jax, case):
    with on_jax.jax.default_device(on_jax.device):
        check_against_differences(on_jax.jax, *smooth(case, on_jax.jax))


@pytest.mark.parametrize(
    "call",
    [
        lambda z, r: truesum.mean(z, 0),
        lambda z, r: truesum.norm(z, axis=1),
        lambda z, r: truesum.dot(z, z[0], axis=1),
        lambda z, r: truesum.dot(r, z, axis=1),
        lambda z, r: truesum.average(z, 1, r),
        lambda z, r: truesum.cumsum(z, 1),
        lambda z, r: truesum.group_mean(z, [1, 0, 1]),
    ],
)
def test_complex_numbers(on_jax, call):
    z = oracle.make("normal", 12, "complex128").reshape(3, 4)
    with on_jax.jax.default_device(on_jax.device):
        check_against_differences(on_jax.jax, call, [z, np.arange(1.0, 5)])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_gradients_of_samples_that_share_x(jax, case):
    """grad outside vmap and inside it, where all but x differ from sample to sample."""
    x = smooth(case, jax)[1][0]
    samples = [[np.float64(s + 1), *case.make((5, 4), "float64", s)[1:]] for s in range(3)]
    stacked = [np.stack(arrays) for arrays in zip(*samples, strict=True)]

    def loss(x, rest):
        return rest[0] * jax.numpy.nansum(case.call(x, *rest[1:]))

    gradient = jax.jit(jax.grad(loss))
    want = np.stack([gradient(x, sample) for sample in samples])
    inside = jax.jit(jax.vmap(gradient, (None, 0)))(x, stacked)
    outside = jax.jit(jax.grad(lambda x: jax.vmap(loss, (None, 0))(x, stacked).sum()))(x)
    np.testing.assert_allclose(inside, want, 1e-12, equal_nan=False)
    np.testing.assert_allclose(outside, want.sum(0), 1e-9, 1e-12, equal_nan=False)


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.name.partition("-")[0] in LINEAR], ids=lambda case: case.name
)
def test_the_tangent_of_a_sum_is_the_exact_sum_of_the_tangents(on_jax, case):
    x, *rest = case.make((9, 8))
    if "index_add" in case.name:
        rest[1] = np.zeros_like(rest[1])
    finite = on_jax.put(np.where(x == x, 1, x))
    tangent = on_jax.put(np.where(x == x, x, 5))
    got = on_jax.jax.jvp(lambda x: case.call(x, *rest), [finite], [tangent])[1]
    assert_same_bits(on_jax.get(got), case.expect(x, *rest))


def test_gradients_that_are_sums_are_exact(on_jax):
    jax, x = on_jax.jax, on_jax.put(CANCELS)
    one = on_jax.put(np.ones(1, np.float32))
    assert jax.grad(lambda w: truesum.dot(w, x))(one).tolist() == [3]
    assert jax.vjp(truesum.cumsum, x)[1](x)[0][0] == 3


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_narrow_types_with_64_bit_types_off(jax, dtype):
    with jax.enable_x64(False), jax.numpy_dtype_promotion("strict"):
        for case in CASES:
            operands = case.make((5, 4), dtype)
            if "float64" in case.name or any(a.dtype == np.float64 for a in operands):
                continue
            x, rest = operands[0], operands[1:]
            result, pull = jax.vjp(lambda x, case=case, rest=rest: case.call(x, *rest), x)
            assert jax.eval_shape(pull, result)[0].dtype == x.dtype
        # The count is beyond float16.
        gradient = jax.grad(truesum.mean)(np.ones(2**17, dtype))
    assert_same_bits(gradient, np.full(2**17, 2**-17, dtype))


def test_a_large_offset_does_not_spoil_the_gradient_of_a_variance(jax):
    x = np.float32([2**24 - 3, 2**24 - 2, 2**24 - 2])
    np.testing.assert_allclose(jax.grad(truesum.var)(x), [-4 / 9, 2 / 9, 2 / 9], 1e-6)


@pytest.mark.parametrize(
    ("call", "x", "want"),
    [
        (truesum.norm, [0, 0], [0, 0]),
        (truesum.std, [2, 2], [0, 0]),
        (lambda x: truesum.std(x, correction=2), [1, 2], [0, 0]),
        (lambda x: truesum.var(x, correction=3), [1, 2], [0, 0]),
        (truesum.nanmean, [np.nan, np.nan], [0, 0]),
        (lambda x: truesum.average(x, weights=[1, -1]), [1, 2], [0, 0]),
        (lambda w: truesum.average(np.float32([1, 2]), weights=w), [1, -1], [0, 0]),
        (lambda w: truesum.average(2**40 + np.int64([0, 4]), weights=w), [1, 1], [-1, 1]),
        (lambda x: truesum.norm(x, where=[True, False]), [3, np.inf], [1, 0]),
        (lambda x: truesum.norm(x, dtype="float16"), [2**20, 0], [1, 0]),
        (lambda x: truesum.dot(x, x, skip_nan=True), [3, np.nan], [6, 0]),
        (lambda x: truesum.dot(x, np.uint8([2, 200])), [3, 4], [2, 200]),
        (lambda x: truesum.group_sum(x, [-1, 0], GROUPS, where=[False, True])[0], [1, 2], [0, 1]),
        (lambda x: truesum.group_sum(x, [0, 0], 0, where=[False] * 2).sum(), [1, 2], [0, 0]),
        (lambda x: truesum.segment_sum(x, [1]).sum(), [1, 2], [0, 0]),
        (lambda t: truesum.index_add(t, [0], np.float32([7]))[0], [1, 2], [1, 0]),
        (lambda x: truesum.sum(x.astype(int)) * x[0], [1, 2], [3, 0]),
    ],
)
def test_edges(jax, call, x, want):
    for derivative in (jax.grad, jax.jacfwd):
        assert derivative(call)(np.float32(x)).tolist() == want


@pytest.mark.parametrize(
    ("call", "bad"),
    [
        (lambda x, keys: truesum.group_sum(x, keys, 2), [[0, 1, 2], [0, -1, 1]]),
        (lambda x, keys: truesum.index_add(x[:2], keys, x), [[0, 1, 2]]),
        (truesum.segment_sum, [[0, 1, 4], [-1, 0, 1], [3, 0, 0]]),
    ],
)
def test_bad_keys_and_offsets_spoil_a_gradient(on_jax, call, bad):
    """The forward call, whose result is not used, never runs."""
    gradient = on_jax.jax.jit(on_jax.jax.grad(lambda x, keys: call(x, keys)[0]))
    for keys in bad:
        assert np.isnan(gradient(on_jax.put(CANCELS), np.int32(keys))).all()
    assert np.isfinite(gradient(on_jax.put(CANCELS), np.int32([0, 1, 1]))).all()


def test_other_transforms_that_differentiate(jax):
    x = np.float32([3, 4])
    assert jax.hessian(lambda x: truesum.dot(x, x))(x).tolist() == [[2, 0], [0, 2]]
    assert jax.grad(jax.checkpoint(truesum.var))(x).tolist() == [-0.5, 0.5]
    assert jax.linearize(truesum.mean, CANCELS)[1](CANCELS) == 1
    assert jax.linear_transpose(truesum.cumsum, x)(x)[0].tolist() == [7, 4]
    with pytest.raises(TypeError, match="not linear"):
        jax.linear_transpose(truesum.norm, x)(np.float32(1))
