"""Our GPU work takes its place among each library's own, and the host does not wait for it."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import truesum
from backends import backend_named, need

pytestmark = pytest.mark.heavy

N = 1 << 20
DELAY_CYCLES = 400_000_000


def test_jax_without_64_bit_types_asks_for_dtype():
    on = backend_named("jax-cpu")
    on.jax.config.update("jax_enable_x64", False)
    try:
        x = on.put(np.array([2**31 - 1] * 2, np.int32))
        for op in (truesum.sum, truesum.mean):
            with pytest.raises(TypeError, match="64-bit types off; pass a narrower dtype"):
                op(x)
        assert on.get(truesum.sum(x, dtype=on.jax.numpy.float32)) == 2.0**32
    finally:
        on.jax.config.update("jax_enable_x64", True)


def late_ones(torch):
    """Zeros, which the current stream turns to ones after a while."""
    x = torch.zeros(N, device="cuda")
    x.fill_(0)  # loading a kernel waits for the device, so it must not happen below
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    torch.cuda._sleep(DELAY_CYCLES)
    return x.fill_(1)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "call",
    [
        truesum.sum,
        lambda x: truesum.sum(x, (0,)),
        lambda x: truesum.Accumulator("cuda").add([x[:5], x[5:]]).sum(),
    ],
)
def test_pytorchs_current_stream_is_used_and_not_waited_for(call):
    torch = need("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        call(torch.zeros(N, device="cuda"))
        total = call(late_ones(torch))
        assert not torch.cuda.current_stream().query()
        assert total.item() == N


@pytest.mark.gpu
def test_cupys_current_stream_is_used():
    torch, cupy = need("torch"), need("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        truesum.sum(cupy.zeros(N, cupy.float32))
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            x = late_ones(torch)
        memory = cupy.cuda.UnownedMemory(x.data_ptr(), 4 * N, x)
        total = truesum.sum(cupy.ndarray(N, cupy.float32, cupy.cuda.MemoryPointer(memory, 0)))
        assert not stream.done
        assert total.item() == N


@pytest.mark.gpu
def test_another_librarys_operand_is_waited_for():
    torch, cupy = need("torch"), need("cupy")
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x = cupy.ones(N, cupy.float32)
        truesum.dot(x, x)
        assert truesum.dot(x, late_ones(torch)).item() == N


@pytest.mark.gpu
def test_an_accumulator_follows_its_last_use_on_another_stream():
    torch = need("torch")
    acc = truesum.Accumulator("cuda").add(torch.ones(N, device="cuda"))
    acc.sum()
    with torch.cuda.stream(torch.cuda.Stream()):
        acc.add(late_ones(torch))
    with torch.cuda.stream(torch.cuda.Stream()):
        assert acc.sum().item() == acc.count == 2 * N
        assert truesum.Accumulator().add(late_ones(torch)).sum() == N


@pytest.mark.gpu
def test_we_wait_for_jax():
    on = backend_named("jax-cuda")
    jax = on.jax
    slowly = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, v: v + 1, x))
    truesum.sum(on.put(np.zeros(N, np.float32)))
    assert on.get(truesum.mean(slowly(on.put(np.zeros(N, np.float32))))) == 2000


@pytest.mark.gpu
def test_jax_waits_for_us_and_cannot_reuse_our_input():
    on, torch = backend_named("jax-cuda"), need("torch")
    fill = on.jax.jit(lambda value: on.jax.numpy.full(N, value, "float32"))
    for value in (1.0, 2.0, 3.0):
        x = fill(value).block_until_ready()
        torch.cuda._sleep(DELAY_CYCLES)  # holds up the legacy stream, which we use for JAX
        doubled = truesum.mean(x) * 2
        del x
        gc.collect()
        overwriters = [fill(-1.0) for _ in range(4)]
        assert on.get(doubled) == 2 * value
        del overwriters


def test_a_new_thread_can_call(on_gpu):
    x = on_gpu.put(np.ones(N, np.float32))
    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(lambda n: float(truesum.sum(x[:n])), [N, 5] * 16))
    assert totals == [N, 5] * 16
