"""Arrays on several devices give the unsharded bits.

JAX reads the number of devices once, so each check runs in a process of its own.
"""

import functools
import itertools
import sys
import tempfile

import numpy as np
import pytest
from jax_cases import CASES, GROUPS, values
from processes import run

import oracle
import truesum
from backends import need
from oracle import assert_same_bits

pytestmark = pytest.mark.heavy
# An output of the first has so many terms that devices exchange totals; of the second, terms.
TALL, SMALL = (2400, 2), (4, 6)
SPECS = [(), ("a",), (None, "b"), ("b", "a"), (("a", "b"),)]


def mesh_of(jax, *types):
    axis_types = tuple(getattr(jax.sharding.AxisType, name) for name in types)
    return jax.make_mesh((2, 2), ("a", "b"), axis_types=axis_types)


def spread(jax, mesh, array, spec):
    """As much of the spec as suits the array."""
    fits = [n % (4 if s == ("a", "b") else 2) == 0 for s, n in zip(spec, array.shape, strict=False)]
    entries = [entry if fit else None for entry, fit in zip(spec, fits, strict=False)]
    return jax.device_put(array, jax.NamedSharding(mesh, jax.P(*entries)))


def text_of(jax, call, *operands):
    return jax.jit(call).lower(*operands).compile().as_text()


def every_function(jax, *types):
    mesh, specs = mesh_of(jax, *types), itertools.cycle(SPECS)
    for case in CASES:
        for shape, firsts in [(TALL, SPECS[3:]), (SMALL, [next(specs)])]:
            operands = case.make(shape)
            want = case.expect(*operands)
            for first in firsts:
                chosen = [first] + [next(specs) for _ in operands[1:]]
                arrays = [spread(jax, mesh, *pair) for pair in zip(operands, chosen, strict=True)]
                print(case.name, shape, chosen)
                assert_same_bits(case.call(*arrays), want)


def gradients_and_samples(jax, *types):
    mesh, specs = mesh_of(jax, *types), itertools.cycle(SPECS[1:])
    for case in CASES:
        print(case.name)
        x, *rest = case.make(SMALL)
        x = np.where(x == x, oracle.make("task", x.size, "float32").reshape(x.shape), x)
        spec = next(specs)

        def gradient(x, *rest, case=case):
            result, pull = jax.vjp(lambda x: case.call(x, *rest), x)
            return pull(jax.numpy.ones_like(result))[0]

        with jax.set_mesh(mesh):
            got = jax.jit(gradient)(*[spread(jax, mesh, a, spec) for a in (x, *rest)])
            xs = spread(jax, mesh, np.stack([x, -x]), ("a", "b"))
            mapped = jax.jit(jax.vmap(case.call, [0] + [None] * len(rest)))(xs, *rest)
        assert_same_bits(got, jax.jit(gradient)(x, *rest))
        assert_same_bits(mapped, np.stack([case.expect(x, *rest), case.expect(-x, *rest)]))


def what_is_sent(jax):
    mesh = mesh_of(jax, "Auto", "Auto")
    rows = spread(jax, mesh, values(TALL, "float32", 0), ("a", "b"))
    keys = spread(jax, mesh, np.arange(TALL[0], dtype=np.int32) % 2, ("a",))
    for call in (
        truesum.sum,
        truesum.norm,
        lambda x: truesum.var(x, 0),
        lambda x: truesum.average(x, 0, keys),
        lambda x: truesum.group_mean(x, keys, 2),
        lambda x: truesum.sum(x > 0, dtype="int32"),
    ):
        text = text_of(jax, call, rows)
        assert "all-reduce" in text and "all-gather" not in text

    assert "all-reduce" not in text_of(jax, lambda x: truesum.sum(x, 1), rows)
    for spec in [(), ("a",)]:
        text = text_of(jax, lambda x: truesum.cumsum(x, 1), spread(jax, mesh, rows, spec))
        assert "all-" not in text
    for types in [("Auto", "Auto"), ("Explicit", "Explicit")]:
        x = spread(jax, mesh_of(jax, *types), np.ones(SMALL, np.float32), ("a", "b"))
        assert truesum.sum(x, 0).sharding.shard_shape(SMALL[1:]) == (3,)


def replicas_and_uneven_shards(jax):
    mesh = mesh_of(jax, "Auto", "Auto")
    for spec in SPECS:
        ones = spread(jax, mesh, np.ones(TALL, np.float32), spec)
        assert truesum.sum(ones) == truesum.sum(ones > 0, dtype="uint16") == ones.size
        assert truesum.sum(ones * 1j) == ones.size * 1j
        assert truesum.sum(truesum.mean(ones)) == 1
        assert jax.jit(lambda x: truesum.sum(x[1:] + 1))(ones) == 2 * ones[1:].size
        assert truesum.sum(ones[:0]) == 0
        keys = spread(jax, mesh, np.ones(TALL[0], np.int32), spec)
        assert truesum.group_sum(ones, keys).tolist() == [[0, 0], [TALL[0]] * 2]

    for first, last in [(np.inf, 1), (np.inf, -np.inf), (1, np.nan), (3e38, 3e38)]:
        x = np.zeros(TALL, np.float32)
        x[0], x[-1] = first, last
        got = truesum.mean(spread(jax, mesh, x, ("a",)), 0)
        assert_same_bits(got, oracle.expected("mean", x, axis=0))


def bad_keys_on_one_device(jax):
    mesh = mesh_of(jax, "Auto", "Auto")
    x, keys = spread(jax, mesh, np.ones(TALL, np.float32), ("a", "b")), np.zeros(TALL, np.int8)
    keys[-1, -1] = -1
    keys = spread(jax, mesh, keys, ("a", "b"))
    assert np.isnan(truesum.group_sum(x, keys, 300)).all()
    assert (truesum.group_sum(x > 0, keys, GROUPS, dtype="int32") == -(2**31)).all()
    assert truesum.group_sum(x, keys, 1, where=keys >= 0).tolist() == [[TALL[0], TALL[0] - 1]]
    for offsets in ([1, 0], [-1, 0], [0, TALL[0] + 1]):
        assert np.isnan(truesum.segment_sum(x, np.int32(offsets))).all()


def subnormals_survive_the_exchange(jax):
    mesh = mesh_of(jax, "Auto", "Auto")
    for dtype, shape in itertools.product(["bfloat16", "float32"], [TALL, SMALL]):
        x = np.zeros(shape, dtype)
        x[0] = x[-1] = jax.numpy.finfo(dtype).smallest_subnormal
        arrays = spread(jax, mesh, x, ("a", "b")), np.zeros(len(x), np.int32)
        want = oracle.expected("sum", x, axis=0, keepdims=True)
        assert_same_bits(truesum.group_sum(*arrays), want)


def unreduced_arrays_are_refused(jax):
    mesh = mesh_of(jax, "Explicit", "Explicit")
    x, pending = spread(jax, mesh, np.ones((4, 1), np.float32), ("a",)), jax.P(unreduced={"a"})
    with jax.set_mesh(mesh):
        product = jax.numpy.einsum("ij,ik->jk", x, x, out_sharding=pending)
        calls = [truesum.norm]
        if hasattr(jax.typeof(x), "manual_axis_type"):  # else shard_map hands out plain addends
            calls.append(jax.shard_map(truesum.norm, in_specs=pending, out_specs=pending))
        for call in calls:
            with pytest.raises(ValueError, match="x is unreduced.*jax.sharding.reshard"):
                jax.jit(call)(product)
        assert truesum.norm(jax.sharding.reshard(product, jax.P())) == 4


def inside_shard_map(jax):
    """There a call sums the device's own block."""
    mesh = mesh_of(jax, "Auto", "Auto")
    for case in CASES:
        print(case.name)
        x, *rest = case.make(SMALL)
        x = np.where(x == x, np.clip(x, -9, 9), x)

        def own(x, rest, case=case):
            result, pull = jax.vjp(lambda x: case.call(x, *rest), x[0])
            return result[None], pull(jax.numpy.ones_like(result))[0][None]

        options = {"mesh": mesh, "in_specs": (jax.P("a"), jax.P()), "out_specs": jax.P("a")}
        results, gradients = jax.jit(jax.shard_map(own, **options))(np.stack([x, -x]), rest)
        assert_same_bits(results, np.stack([case.expect(x, *rest), case.expect(-x, *rest)]))
        assert np.array_equal(gradients[:1], jax.jit(own)(x[None], rest)[1])

    x = values(TALL, "float32", 0)
    halves = np.stack([oracle.expected("sum", half, axis=0) for half in np.split(x, 2)])
    options = {"mesh": mesh, "in_specs": jax.P("a"), "out_specs": jax.P("a"), "axis_names": {"a"}}
    partly = jax.jit(jax.shard_map(lambda x: truesum.sum(x, 0, keepdims=True), **options))
    assert_same_bits(partly(spread(jax, mesh, x, ("a", "b"))), halves)
    assert_same_bits(jax.pmap(lambda x: truesum.sum(x, 0))(x.reshape(2, -1, 2)), halves)


def the_cache_on_disk_tells_calls_apart(jax):
    with tempfile.TemporaryDirectory() as folder:
        jax.config.update("jax_compilation_cache_dir", folder)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_remove_custom_partitioning_ptr_from_cache_key", True)
        ones = spread(jax, mesh_of(jax, "Auto", "Auto"), np.ones(SMALL, np.float32), ("a",))
        assert (truesum.sum(ones), truesum.mean(ones)) == (24, 1)


@pytest.mark.parametrize(
    "check",
    [
        "every_function Auto Auto",
        "every_function Explicit Explicit",
        "gradients_and_samples Auto Auto",
        "gradients_and_samples Explicit Explicit",
        "gradients_and_samples Explicit Auto",
        "what_is_sent",
        "replicas_and_uneven_shards",
        "bad_keys_on_one_device",
        "subnormals_survive_the_exchange",
        "unreduced_arrays_are_refused",
        "inside_shard_map",
        "the_cache_on_disk_tells_calls_apart",
    ],
)
def test_on_four_devices(check, monkeypatch):
    need("jax")
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=4")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    # Some cases have doubles. The rest keep JAX's default, under which words must stay 64-bit.
    monkeypatch.setenv("JAX_ENABLE_X64", str(int(" " in check or "shard_map" in check)))
    run(sys.executable, __file__, *check.split())


@pytest.mark.parametrize(
    "case",
    [c for c in CASES if not c.name.startswith(("cumsum", "segment_sum", "index_add"))],
    ids=lambda case: case.name,
)
def test_the_steps_of_an_exchange_on_one_device(on_jax, case, monkeypatch):
    """Totals are made and then finished, with no other device, so that a single GPU can run it."""
    from truesum._jax import handler, partitioning

    finish, finished = handler.finish, []
    monkeypatch.setattr(handler, "finish", lambda *args: finished.append(args) or finish(*args))
    monkeypatch.setattr(handler, "result_of", functools.partial(partitioning.merge_over, ()))
    operands = case.make((70, 6))  # a shape for which no other test has compiled anything
    got = on_jax.jax.jit(case.call)(*map(on_jax.put, operands))
    assert finished
    assert_same_bits(on_jax.get(got), case.expect(*operands))


if __name__ == "__main__":
    globals()[sys.argv[1]](need("jax"), *sys.argv[2:])
