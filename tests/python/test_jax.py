"""JAX on several devices: where results live, and how shards are counted."""

import sys
import types

import numpy as np
import pytest
from processes import run

import truesum
from backends import backend_named, need
from truesum._libraries.base import is_older
from truesum._machine import parse_device

pytestmark = pytest.mark.heavy


def on_four_devices():
    import jax
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    devices, x = jax.devices("cpu"), np.arange(16, dtype=np.float32).reshape(4, 4)
    with jax.default_device(devices[2]):
        free = truesum.sum(jax.numpy.asarray(x), 0)
    tied = truesum.sum(jax.device_put(x, devices[2]), 0)
    assert free.devices() == tied.devices() == {devices[2]}
    elsewhere = jax.device_put(x[0], devices[1])
    assert (free + elsewhere).devices() == {devices[1]}
    with pytest.raises(ValueError, match="incompatible devices"):
        tied + elsewhere

    mesh = Mesh(np.reshape(devices, (2, 2)), ("a", "b"))
    for spec in ((), ("a",), (None, "b"), ("a", "b")):
        spread = jax.device_put(x, NamedSharding(mesh, PartitionSpec(*spec)))
        with pytest.raises(ValueError, match="addressable_shards whose replica_id is 0"):
            truesum.Accumulator().add(spread)
        shards = [shard.data for shard in spread.addressable_shards if shard.replica_id == 0]
        total = truesum.Accumulator().add(shards)
        assert (total.sum(), total.count) == (120, 16)


def test_placement_and_shards(monkeypatch):
    """JAX reads the number of devices once, so this takes a process of its own."""
    need("jax")
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=4")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    run(sys.executable, __file__)


@pytest.mark.parametrize("name", ["jax-cpu", pytest.param("jax-cuda", marks=pytest.mark.gpu)])
def test_a_result_is_committed_only_if_its_input_is(name):
    on = backend_named(name)
    with on.jax.default_device(on.device):
        free = on.jax.numpy.ones((2, 3))
    for x in (free, on.put(np.ones((2, 3)))):
        results = [truesum.sum(x), truesum.sum(x[:0], 1)]
        if on.on_gpu:
            results.append(truesum.Accumulator(on.device).add(x).sum())
            assert on.get(results[-1]) == 6
        assert on.get(results[0]) == 6
        assert {result._committed for result in results} == {x is not free}


def test_the_way_that_a_gpu_result_is_uncommitted_works_in_this_jax():
    tied = backend_named("jax-cpu").put(np.ones(3))
    from truesum._libraries.jax import _uncommitted

    free = _uncommitted(tied)
    assert tied._committed and not free._committed
    assert free.unsafe_buffer_pointer() == tied.unsafe_buffer_pointer()


def test_an_old_jax_takes_concrete_arrays_only(jax, monkeypatch):
    if not is_older(jax, "0.8.0"):
        monkeypatch.setattr(jax, "__version__", "0.7.2")
    x = jax.numpy.ones(2)
    for transform in (jax.jit, jax.grad, jax.vmap):
        for call in (lambda y: truesum.sum(y), lambda y: truesum.dot(x, y, axis=0)):
            with pytest.raises(TypeError, match="needs JAX 0.8.0 or later.*call it outside jit"):
                transform(call)(x)
    assert truesum.sum(x) == 2


def test_a_gpu_is_named_by_its_local_index():
    class Device(types.SimpleNamespace):
        platform, local_hardware_id = "gpu", 1
        client = types.SimpleNamespace(process_index=lambda: 2)

        def __str__(self):
            return "cuda:9"

    assert parse_device(Device(process_index=2)) == 1
    with pytest.raises(ValueError, match="another process"):
        parse_device(Device(process_index=0))


if __name__ == "__main__":
    on_four_devices()
