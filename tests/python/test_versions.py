"""A library that is too old is refused for its own arrays, and harms nothing else.

These tests fake the version. tests/install/test_oldest_frameworks.py installs the real ones.
"""

import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from processes import run

import truesum
from backends import need
from truesum._libraries.base import require_version

MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
STATED = re.search(r"\| Oldest version \| (.*) \|", MANUAL)[1].split(" | ")
OLDEST = dict(zip(["numpy", "torch", "jax", "cupy", "dask"], STATED, strict=True))


@pytest.mark.parametrize(
    ("name", "array", "too_old"),
    [
        ("numpy", "numpy", "1.22.4"),
        pytest.param("torch", "torch", "2.3.1+cu121", marks=pytest.mark.heavy),
        pytest.param("jax", "jax.numpy", "0.4.9", marks=pytest.mark.heavy),
        pytest.param("dask", "dask.array", "2020.12.0", marks=pytest.mark.heavy),
        pytest.param("cupy", "cupy", "12.3.0", marks=[pytest.mark.heavy, pytest.mark.gpu]),
    ],
)
def test_the_manual_states_the_oldest_version(name, array, too_old):
    need(name)
    program = f"""
import array, pytest, truesum, {array}
x = {array}.ones(3)
{name}.__version__ = "{too_old}"
for call in (truesum.sum, truesum.Accumulator().add):
    with pytest.raises(ImportError, match="needs {name} {OLDEST[name]} or later.* is loaded"):
        call(x)
assert truesum.sum(array.array("d", [1, 2])) == truesum.sum([1, 2]) == 3
{name}.__version__ = "{OLDEST[name]}.0"
assert float(truesum.sum(x)) == 3
"""
    run(sys.executable, "-c", program)


@pytest.mark.parametrize("version", ["2.4", "2.4.0a0+git12ab", "2.10.1", "10.0", "0+unknown"])
def test_versions_compare_as_numbers(version):
    module = types.SimpleNamespace(__name__="library", __version__=version)
    require_version(module, "2.4")
    module.__version__ = "2.3.99"
    with pytest.raises(ImportError):
        require_version(module, "2.4")


@pytest.mark.parametrize("torch", [None, types.ModuleType("torch")])
def test_a_torch_without_a_compiler_does_not_break_other_sums(torch, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert truesum.sum(np.ones(3)) == truesum.sum([1, 2]) == 3
