"""Real MPI, Gloo and NCCL ranks get the bits of a single process. The checks are in ranks.py."""

import sys
from pathlib import Path

import pytest
from processes import finish, mpirun, start

from backends import need

pytestmark = pytest.mark.heavy

RANKS = Path(__file__).with_name("ranks.py")


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_mpi(ranks):
    need("mpi4py")
    # By way of mpi4py's runner, which stops all the ranks if one fails.
    assert mpirun(ranks, sys.executable, "-m", "mpi4py", RANKS, "mpi") == f"{ranks} passed\n"


@pytest.mark.parametrize(
    ("backend", "device", "ranks"),
    [
        ("gloo", "cpu", 1),
        ("gloo", "cpu", 2),
        ("gloo", "cpu", 3),
        ("gloo", "cpu", 4),
        pytest.param("nccl", "cuda", 1, marks=pytest.mark.gpu),
    ],
)
def test_torch_distributed(backend, device, ranks, tmp_path):
    need("torch")
    command = (sys.executable, RANKS, backend, device)
    outputs = finish(*(start(*command, rank, ranks, tmp_path / "store") for rank in range(ranks)))
    assert all("passed\n" in output for output in outputs)
