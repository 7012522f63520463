"""Each error's advice is followed, and gives the right answer.

The advice for tables, labels and mappings is in test_tables.py, that for JAX's shards in
test_jax.py.
"""

import sys
from fractions import Fraction

import numpy as np
import pytest
from processes import run

import truesum
from backends import need
from truesum import Accumulator

CANCELS = [1e30, 3, -1e30]


def advises(advice):
    return pytest.raises((TypeError, ValueError, RuntimeError), match=advice)


def test_for_lists():
    x = np.array(CANCELS)
    with advises("make an array of it"):
        truesum.dot(x, [1.0] * 3)
    with advises("make it an array"):
        truesum.sum(CANCELS, keepdims=True)
    with advises("make x an array"):
        truesum.dot(CANCELS, np.ones((2, 3)))
    assert truesum.sum(x, keepdims=True) == truesum.dot(x, np.array([1.0] * 3)) == 3
    assert truesum.dot(x, np.ones((2, 3)), axis=1).tolist() == [3, 3]
    with advises("convert each item"):
        truesum.sum([Fraction(1, 2)])
    assert truesum.sum(map(float, [Fraction(1, 2)])) == 0.5


def test_for_numpy_arrays():
    x = np.array([CANCELS])
    with advises("name the axes to sum over"):
        truesum.dot(x, np.ones((1, 3)))
    assert truesum.dot(x, np.ones((1, 3)), axis=(0, 1)) == 3

    out = np.ma.masked_all(1, np.float32)
    with advises("unmask them"):
        truesum.sum(x, 1, out=out)
    out.mask = False
    with advises("dtype chooses its type"):
        truesum.sum(x, 1, out=out)
    assert truesum.sum(x, 1, out=out, dtype=out.dtype).tolist() == [3]

    z = x * (1 + 2j)
    with advises("real and imaginary parts one each"):
        Accumulator().add(z)
    assert [Accumulator().add(part).sum() for part in (z.real, z.imag)] == [3, 6]


@pytest.mark.heavy
def test_for_dask():
    lazy = need("dask.array").from_array(np.array([*CANCELS, 0]), 2)
    with advises("compute it first"):
        Accumulator().add(lazy)
    assert Accumulator().add(lazy.compute()).sum() == 3
    chosen, ones = lazy[lazy != 0], np.ones(3)
    with advises("call compute_chunk_sizes"):
        truesum.dot(chosen, ones)
    assert truesum.dot(chosen.compute_chunk_sizes(), ones).compute() == 3


@pytest.mark.heavy
def test_for_jax():
    jax = need("jax")
    x = jax.numpy.array([1, 2], "int32")
    with advises("outside jit"):
        jax.jit(Accumulator().add)(x)
    assert Accumulator().add(x).sum() == 3
    jax.config.update("jax_enable_x64", False)
    with advises("pass a narrower dtype, or set jax_enable_x64"):
        truesum.sum(x)
    assert truesum.sum(jax.jit(abs)(x), dtype="int32") == 3
    jax.config.update("jax_enable_x64", True)
    assert truesum.sum(x) == 3


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
def test_for_pytorch():
    torch = need("torch")
    x, out = torch.tensor(CANCELS, requires_grad=True), torch.zeros(())
    with advises("drop out, or use torch.no_grad"):
        truesum.sum(x, out=out)
    with torch.no_grad():
        assert truesum.sum(x, out=out) == 3
    point = (torch.tensor([3.0, 4.0]),)
    with advises("use truesum.norm"):
        torch.func.jvp(truesum.torch.get_total_norm, point, point)
    assert torch.func.jvp(truesum.norm, point, point) == (5, 5)


@pytest.mark.heavy
def test_for_loading_an_exported_graph(tmp_path):
    torch = need("torch")

    class Total(torch.nn.Module):
        def forward(self, x):
            return truesum.nansum(x)

    path = tmp_path / "total.pt2"
    torch.export.save(torch.export.export(Total(), (torch.ones(3),)), path)
    program = (
        "import torch, truesum.torch\n"
        f"assert torch.export.load('{path}').module()(torch.tensor({CANCELS})) == 3"
    )
    run(sys.executable, "-c", program)


@pytest.mark.heavy
@pytest.mark.gpu
def test_for_a_gpu():
    torch = need("torch")
    x = torch.tensor(CANCELS, device="cuda", requires_grad=True)
    total = Accumulator("cuda")
    with advises("detach the tensor, or use torch.no_grad"):
        total.add(x)
    with torch.no_grad():
        assert total.add(x).add(x.detach()).sum() == 6
    with advises("move the array, or use an accumulator on the host"):
        total.add(x.detach().cpu())
    assert Accumulator().add(x.cpu()).sum() == 3
    with advises("detach x, or use truesum.sum"):
        truesum.classic.sum(x[1:2], "kahan")
    assert truesum.classic.sum(x[1:2].detach(), "kahan") == truesum.sum(x) == 3
