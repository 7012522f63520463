"""Every function under jit and vmap, against the oracle."""

import itertools

import numpy as np
import pytest
from jax_cases import CASES, GROUPS, SUMS

import oracle
import truesum
from backends import need
from oracle import assert_same_bits

pytestmark = pytest.mark.heavy
CANCELS = np.float32([1e30, 3, -1e30])
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@every_case
def test_jit(on_jax, case):
    compiled = on_jax.jax.jit(case.call)
    for shape, dtype in [((37, 130), "float32"), ((5, 3), "bfloat16"), ((1, 4), "float64")]:
        operands = case.make(shape, dtype)
        assert_same_bits(on_jax.get(compiled(*map(on_jax.put, operands))), case.expect(*operands))
    text = compiled.lower(*map(on_jax.put, operands)).as_text()
    assert text.count("custom_call @truesum") == 1 and "callback" not in text


@every_case
@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_input(on_jax, case, shape):
    operands = case.make(shape)
    got = on_jax.jax.jit(case.call)(*map(on_jax.put, operands))
    assert_same_bits(on_jax.get(got), case.expect(*operands))


@pytest.mark.parametrize("dtype", oracle.FLOATS + oracle.INTEGERS + oracle.COMPLEXES)
def test_every_type(on_jax, dtype):
    x = oracle.make("lognormal", 60, dtype).reshape(3, 20)
    results = on_jax.jax.jit(lambda x: (truesum.sum(x, 1), truesum.mean(x, 0)))(on_jax.put(x))
    on_jax.compare(results[0], "sum", x, axis=1)
    on_jax.compare(results[1], "mean", x, axis=0)


def test_subnormals_count_though_xla_flushes_them(on_jax):
    x = np.float32([1e-45, 1, 3e-45, -1])
    on_jax.compare(on_jax.jax.jit(truesum.sum)(on_jax.put(x)), "sum", x)


def test_an_operand_that_xla_lays_out_otherwise(on_jax):
    x = oracle.make("cancel", 24, "float32").reshape(2, 3, 4)
    got = on_jax.jax.jit(lambda x: truesum.sum(x.T[::-1], 1).T)(on_jax.put(x))
    assert_same_bits(on_jax.get(got), oracle.expected("sum", x.T[::-1], axis=1).T)


def test_a_call_is_ordered_with_xlas_own_work(on_jax):
    jax, n = on_jax.jax, 1 << 20

    def step(x, _):
        return x + truesum.mean(x), truesum.group_sum(x, jax.numpy.arange(n) % 2, 2)

    compiled = jax.jit(lambda x: jax.lax.scan(step, x, length=20)[1])
    for _ in range(3):
        totals = on_jax.get(compiled(on_jax.put(np.ones(n, np.float32))))
        assert totals.tolist() == [[n / 2 * 2**i] * 2 for i in range(20)]


@every_case
def test_vmap_over_any_operands(on_jax, case):
    samples = [case.make((5, 6), seed=seed) for seed in range(3)]
    count = len(case.operands)
    for chosen in {(i,) for i in range(count)} | {tuple(range(count))}:
        axes = [(0, -1)[(i + len(chosen)) % 2] if i in chosen else None for i in range(count)]
        rows = [[(s if i in chosen else samples[0])[i] for i in range(count)] for s in samples]
        stacked = [
            on_jax.put(rows[0][i] if axis is None else np.stack([row[i] for row in rows], axis))
            for i, axis in enumerate(axes)
        ]
        got = on_jax.jax.jit(on_jax.jax.vmap(case.call, axes))(*stacked)
        assert_same_bits(on_jax.get(got), np.stack([case.expect(*row) for row in rows]))


@every_case
def test_nested_vmap_is_one_call_on_x_as_it_lies(jax, case):
    x, *rest = case.make((4, 3))
    xs = np.stack([case.make((4, 3), seed=seed)[0] for seed in range(6)]).reshape(2, 3, *x.shape)
    mapped = jax.jit(jax.vmap(jax.vmap(lambda x: case.call(x, *rest))))
    got = mapped(xs)
    for index in itertools.product(range(2), range(3)):
        assert_same_bits(got[index], case.expect(xs[index], *rest))
    text = mapped.lower(xs).as_text()
    assert text.count("custom_call @truesum") == 1
    assert "transpose" not in text and "while" not in text


@every_case
def test_any_one_operand_may_be_the_traced_one(jax, case):
    operands = case.make((4, 3))
    for i, traced in enumerate(operands):
        call = jax.jit(lambda array, i=i: case.call(*operands[:i], array, *operands[i + 1 :]))
        assert_same_bits(call(traced), case.expect(*operands))


def test_lists_beside_a_traced_array(jax):
    for call, want in [
        (lambda x: truesum.sum(x, where=[False, True, False]), 3),
        (lambda x: truesum.average(x, weights=[1, 2, 1]), 1.5),
        (lambda x: truesum.group_sum(x, [1, 0, 1]), [3, 0]),
        (lambda x: truesum.segment_sum(x, [0, 0, 3]), [0, 3]),
        (lambda x: truesum.dot(x, np.ones(3, ">f4")), 3),
    ]:
        assert jax.jit(call)(CANCELS).tolist() == want


def test_labels_beside_a_traced_array_must_agree(jax):
    pandas = need("pandas")
    numbers, mask = pandas.Series([0, 1, 1]), pandas.Series([True] * 3, index=[2, 1, 0])
    for call in (
        lambda x: truesum.dot(x, numbers, where=mask),
        lambda x: truesum.average(x, weights=numbers, where=mask),
        lambda x: truesum.group_sum(x, numbers, where=mask),
    ):
        with pytest.raises(ValueError, match="have different labels"):
            jax.jit(call)(CANCELS)


def test_scalars_and_other_transforms(jax):
    assert jax.jit(truesum.sum)(2.5) == 2.5
    assert jax.jit(truesum.cumsum)(2.5).tolist() == [2.5]
    assert jax.vmap(truesum.mean)(CANCELS).tolist() == CANCELS.tolist()
    assert jax.eval_shape(truesum.norm, CANCELS) == jax.ShapeDtypeStruct((), "float32")
    assert jax.lax.cond(True, truesum.sum, truesum.mean, CANCELS) == 3
    assert np.isnan(jax.jit(lambda x: truesum.var(x, correction=2**32))(CANCELS))
    with jax.disable_jit():
        assert jax.vmap(truesum.sum)(CANCELS[None]).tolist() == [3]


def test_one_exported_program_serves_every_length(jax):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 3"), "float32")
    allowed = [jax.export.DisabledSafetyCheck.custom_call("truesum_reduce")]
    mean = jax.jit(lambda x: truesum.mean(x, 1))
    exported = jax.export.export(mean, platforms=["cpu"], disabled_checks=allowed)(shape)
    assert exported.call(np.stack([CANCELS] * 5)).tolist() == [1] * 5


def test_with_64_bit_types_off(jax):
    with jax.enable_x64(False):
        for case in SUMS:
            if "float64" not in case.name:
                operands = case.make((4, 3))
                assert_same_bits(jax.jit(case.call)(*operands), case.expect(*operands))
        assert jax.jit(lambda x: truesum.group_sum(x, np.int64([0, 0, 0])))(CANCELS) == 3
        assert jax.jit(lambda x: truesum.average(x, weights=[0.5, 1, 0.5]))(CANCELS) == 1.5
        assert np.isnan(jax.jit(lambda x: truesum.var(x, correction=2**32))(CANCELS))
        with pytest.raises(TypeError, match="64-bit types off; pass a narrower dtype"):
            jax.jit(truesum.sum)(np.int32([1]))
        with pytest.raises(TypeError, match="weights is float64.*would change its values"):
            jax.jit(lambda x: truesum.average(x, weights=[0.1, 1, 0.1]))(CANCELS)
        with pytest.raises(TypeError, match="keys is int64.*would change its values"):
            jax.jit(lambda x: truesum.group_sum(x, [0, 0, 2**32], 1))(CANCELS)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: truesum.sum(x, 1), truesum.AxisError, "axis 1 is out of bounds"),
        (lambda x: truesum.sum(x, out=np.empty(())), TypeError, "takes no out"),
        (lambda x: truesum.sum(x, dtype="int32"), TypeError, "ask for a float type"),
        (lambda x: truesum.sum(x, where=x), TypeError, "where must be bool, not float32"),
        (lambda x: truesum.sum(x, where=x[:2] > 0), ValueError, r"where of shape \(2,\)"),
        (lambda x: truesum.sum(x[0], where=x > 0), ValueError, r"where of shape \(3,\)"),
        (lambda x: truesum.sum(x.astype("float8_e5m2")), TypeError, "not supported"),
        (lambda x: truesum.sum([x[0], x[1]]), TypeError, "Tracer"),
        (lambda x: truesum.var(x + 1j), TypeError, "takes real numbers"),
        (lambda x: truesum.dot(x, x[:2]), ValueError, "does not broadcast"),
        (lambda x: truesum.dot(x, [1.0] * 3), TypeError, "y must be a JAX or NumPy array"),
        (lambda x: truesum.dot(x, np.ma.masked_less(CANCELS, 0)), ValueError, "masked elements"),
        (lambda x: truesum.average(x, weights=x[:2]), ValueError, "there are 2 weights"),
        (lambda x: truesum.group_sum(x, x, 2), TypeError, "keys must be integers"),
        (lambda x: truesum.group_sum(x, x.astype(int)), ValueError, "num_groups must be given"),
        (lambda x: truesum.segment_sum(x, x), TypeError, "offsets must be 32-bit or 64-bit"),
        (lambda x: truesum.segment_sum(x, [2, 1]), ValueError, "must never decrease"),
        (lambda x: truesum.Accumulator().add(x), TypeError, "Accumulator outside jit"),
    ],
)
def test_a_bad_call_is_refused_as_it_is_traced(jax, call, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(call, CANCELS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, keys: truesum.group_sum(x, keys, GROUPS), "truesum: the key at position 1 is 7"),
        (truesum.segment_sum, r"truesum: offsets\[1\] is 7"),
    ],
)
def test_bad_keys_and_offsets_are_found_as_it_runs(on_jax, call, message):
    compiled, x = on_jax.jax.jit(call), on_jax.put(CANCELS)
    if on_jax.on_gpu:
        assert np.isnan(on_jax.get(compiled(x, np.int32([0, 7, 1])))).all()
    else:
        with pytest.raises((RuntimeError, ValueError), match=message):
            compiled(x, np.int32([0, 7, 1])).block_until_ready()
    assert np.isfinite(on_jax.get(compiled(x, np.int32([0, 1, 1])))).all()
