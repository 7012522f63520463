"""The oldest array libraries that the manual names pass the tests, and an older one is refused.

PyTorch comes from conda-forge, which has builds without gigabytes of CUDA. CuPy needs a GPU.
"""

import sys

from installing import ROOT, pip, run

OLDEST = ["numpy==1.23.3", "jax==0.4.18", "jaxlib==0.4.18", "dask[array]==2021.1.0"]
# Versions of their own dependencies that go with them.
COMPANIONS = ["scipy<1.11", "ml_dtypes==0.2.0", "setuptools<80"]
FILES = ["accumulator", "advice", "axes", "dask", "errors", "inputs", "jax", "no_storage", "torch"]
FILES += ["cumsum", "statistics", "statistics_in_torch", "total_norm", "torch_functions"]
LEFT_OUT = [
    "cluster",  # needs dask.distributed
    "labels_of_weights",  # needs pandas
    "inductor",  # takes minutes
    "array_api",  # needs NumPy 2 to stand in for such a library
    "(swapped and bfloat16)",  # this ml_dtypes cannot swap bytes
]


def test_the_oldest_versions_pass(wheel, conda_python):
    python = conda_python("pytorch=2.4.0=cpu_generic_py311*")
    pip(python, "install", "--no-compile", wheel, *OLDEST, *COMPANIONS, "pytest", "hypothesis")
    files = [f"tests/python/test_{name}.py" for name in FILES]
    chosen = ["-m", "not gpu", "-k", f"not ({' or '.join(LEFT_OUT)})"]
    printed = run(python, "-m", "pytest", "-p", "no:cacheprovider", *chosen, *files, cwd=ROOT)
    assert "is not installed" not in printed


def test_the_oldest_jax_that_traces_passes(wheel, tmp_path):
    """Its XLA speaks the first version of the foreign function interface."""
    python = tmp_path / "bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    pip(python, "install", "--no-compile", wheel, "jax==0.8.0", "pytest", "hypothesis")
    files = [f"tests/python/test_jax_{name}.py" for name in ("abi", "derivatives", "sharding")]
    chosen = ["-m", "not gpu", "-k", "declarations or edges or every_function or shard_map"]
    printed = run(python, "-m", "pytest", "-p", "no:cacheprovider", *chosen, *files, cwd=ROOT)
    assert "is not installed" not in printed


def test_an_older_pytorch_is_refused_and_harms_nothing_else(wheel, conda_python):
    python = conda_python("pytorch=2.3.1=cpu_generic_py311*")
    pip(python, "install", "--no-compile", wheel)
    program = """
import numpy, torch, truesum
print(truesum.sum(numpy.ones(3)))
try:
    truesum.sum(torch.ones(3))
except ImportError as error:
    print(error)
"""
    assert run(python, "-c", program).startswith("3.0\ntruesum needs torch 2.4 or later")
