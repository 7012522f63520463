"""Builds and runs everything in examples/."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from processes import finish, mpirun, need_program, run, start

import oracle
from backends import need
from fortran_programs import build_fortran

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def build(compiler, source, folder):
    library = Path(os.environ.get("TRUESUM_BUILD", ROOT / "build")) / "libtruesum.a"
    if not library.exists():
        pytest.skip(f"there is no {library}")
    program = folder / "example"
    options = ("-Wall", "-Werror", "-pthread", f"-I{ROOT}/include", "-o", program)
    run(need_program(compiler), *options, EXAMPLES / source, library, "-ldl", "-lm")
    return program


def test_c(tmp_path):
    assert run(build("cc", "sum.c", tmp_path)) == "sum 12\ncolumn means 1 3\nrow by row 12\n"


def test_fortran(tmp_path):
    printed = run(build_fortran(EXAMPLES / "sum.f90", tmp_path))
    assert printed == "sum 12.0\nrow means 1.0 3.0\ncolumn by column 12.0\n"


@pytest.mark.heavy
def test_fortran_with_mpi(tmp_path):
    program = build_fortran(EXAMPLES / "mpi_mean.f90", tmp_path, "mpifort")
    i, j = np.meshgrid(np.arange(1, 361), np.arange(1, 181))
    ocean = (i + j) % 10 < 7
    area = (j * (181 - j) / 8190)[ocean]
    temperature = (np.float32(1800 + i * j % 311) / np.float32(7))[ocean]
    mean = oracle.exact_dot(area, temperature.astype(float)) / oracle.exact_sum(area)
    for ranks in (1, 2, 3, 7):
        words = mpirun(ranks, program).split()
        assert (float(words[0]), int(words[3])) == (oracle.rounded(mean, "float64"), ocean.sum())


@pytest.mark.heavy
def test_c_with_mpi(tmp_path):
    program = build("mpicc", "mpi_sum.c", tmp_path)
    k = np.arange(1, 100_001)
    want = oracle.expected("sum", np.where(k % 2, 1.0, -1.0) / k)
    for ranks in (1, 2, 3, 7):
        assert float(mpirun(ranks, program)) == want


@pytest.mark.heavy
def test_the_global_mean(tmp_path):
    netcdf, *_ = map(need, ["netCDF4", "xarray", "dask", "mpi4py"])
    example, path = (sys.executable, EXAMPLES / "global_mean.py"), tmp_path / "sst.nc"
    run(*example, "create", path)
    with netcdf.Dataset(path) as file:
        sst, area = file["sst"][:].astype(float), file["area"][:].data[:, np.newaxis]

    def exact_mean(x):
        weights = np.broadcast_to(area, x.shape)[~x.mask]
        mean = oracle.exact_dot(x.compressed(), weights) / oracle.exact_sum(weights)
        return oracle.rounded(mean, "float64")

    base = exact_mean(sst[:12])
    want = "".join(
        f"month {month}: {mean!r} K, anomaly {mean - base!r} K\n"
        for month, mean in enumerate(map(exact_mean, sst), 1)
    )
    assert run(*example, "numpy", path) == want
    for chunks in ((24, 90, 180), (1, 90, 180), (5, 37, 100)):
        assert run(*example, "dask", path, "--chunks", *chunks) == want
    for ranks in (1, 2, 3):
        assert mpirun(ranks, *example, "mpi", path) == want


@pytest.mark.heavy
def test_gradient_clipping():
    need("torch")
    steps = [
        line.split() for line in run(sys.executable, EXAMPLES / "clip_gradients.py").splitlines()
    ]
    assert [step[-1] for step in steps] == ["True"] * 5
    assert float(steps[-1][3]) < float(steps[0][3])


@pytest.mark.heavy
def test_training_on_any_number_of_ranks(tmp_path):
    need("torch")
    reports = set()
    for ranks in (1, 2, 3):
        command = (sys.executable, EXAMPLES / "any_ranks.py", tmp_path / f"store{ranks}", ranks)
        printed = finish(*[start(*command, rank) for rank in range(ranks)])
        reports |= {lines.splitlines()[-1] for lines in printed}
    (report,) = reports
    first, last = map(float, report.split()[2:5:2])
    assert last < first / 2


@pytest.mark.heavy
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_graph_network(device, monkeypatch):
    need("torch")
    if device == "cpu":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    report = run(sys.executable, EXAMPLES / "graph_network.py")
    theirs, ours = [line.split() for line in report.splitlines()]
    assert (theirs[0], ours[0]) == ("PyTorch:", "truesum:")
    assert float(ours[2]) == pytest.approx(float(theirs[2]), abs=2e-4)
    assert int(theirs[4]) > 0 and int(ours[4]) == 0


def sparse_file(path, size):
    """Zeros that take no room on the disk, between 1e30 and 3 at the start and -1e30 at the end."""
    with open(path, "wb") as file:
        file.write(np.float32([1e30, 3]).tobytes())
        file.seek(size - 4)
        file.write(np.float32(-1e30).tobytes())
    return path


def test_a_file_is_summed_in_flat_memory(tmp_path):
    path = sparse_file(tmp_path / "values", (300 << 20) + 4)
    measure = (
        "import atexit, runpy, sys; del sys.argv[0];"
        "atexit.register(lambda: print(open('/proc/self/status').read()));"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    printed = run(sys.executable, "-c", measure, EXAMPLES / "sum_file.py", path).split()
    assert printed[0] == "3.0"
    if "VmHWM:" in printed:  # the peak, in KiB
        assert int(printed[printed.index("VmHWM:") + 1]) < 200 << 10


def test_ctrl_c_stops_the_sum_of_a_file(tmp_path):
    path = sparse_file(tmp_path / "values", 1 << 38)
    # A process that is started in the background inherits a SIGINT that is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start(sys.executable, EXAMPLES / "sum_file.py", path)
    signal.signal(signal.SIGINT, previous)
    assert process.stderr.readline().startswith("summing")
    process.send_signal(signal.SIGINT)
    with pytest.raises(AssertionError, match="stopped after"):
        finish(process)
    assert process.returncode == 130
    path.unlink()
