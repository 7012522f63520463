"""The GPU benchmark judges results by its own arithmetic, which must agree with the oracle."""

import importlib
from pathlib import Path

import pytest

import oracle

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("dtype", oracle.FLOATS)
@pytest.mark.parametrize("kind", oracle.KINDS)
def test_true_values_and_ulps(kind, dtype, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bench")
    data, truth = (importlib.import_module(f"gpubench.{name}") for name in ("data", "truth"))
    monkeypatch.setattr(data, "DEVICE", "cpu")
    x = data.floats(kind, 1001, getattr(torch, dtype))
    doubles = x.double().numpy()
    total, squares = oracle.exact_sum(doubles), oracle.exact_dot(doubles, doubles)
    assert (truth.total(x), truth.dot(x, x)) == (total, squares)
    assert truth.rounded(truth.root(squares), x.dtype) == float(oracle.rounded_sqrt(squares, dtype))
    right = torch.tensor([float(oracle.rounded(total, dtype))], dtype=x.dtype)
    neighbour = torch.nextafter(right, torch.zeros_like(right))
    assert [truth.of_sum(x).ulps(result) for result in (right, neighbour)] == [0, 1]
