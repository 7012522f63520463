"""Each way to install the package gives one that sums, and the command."""

import os
import sys
import zipfile

import pytest
from installing import ROOT, defined_symbols, needs_beyond_libc, run

SUM = "import truesum; print(truesum.sum([1e100, 1.0, -1e100]))"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--sdist", "--wheel", "--outdir", folder, ROOT)
    return folder


def install_and_sum(folder, source, **environment):
    """Returns the extension module."""
    python, command = folder / "bin/python", folder / "bin/truesum"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-cache-dir", source, **environment)
    assert run(python, "-c", SUM) == "1.0\n"
    assert float(run(command, stdin="1e100\n1\n-1e100\n")) == 1
    assert command.read_bytes().startswith(b"\x7fELF")
    assert len(run(*pip, "freeze").splitlines()) == 1, "the package has no dependencies"
    return next(folder.glob("lib/*/site-packages/truesum/_native.abi3.so"))


def has_kernels(binary):
    return b"compute_" in binary.read_bytes() and b"\x50\xed\x55\xba" in binary.read_bytes()


def test_wheel(dist, tmp_path):
    wheel = next(dist.glob("truesum-*-cp311-abi3-*.whl"))
    extension = install_and_sum(tmp_path, wheel)
    assert needs_beyond_libc(extension) <= {"libm.so.6"}
    assert defined_symbols(extension, "--dynamic") == {"PyInit__native"}
    assert (tmp_path / "share/man/man1/truesum.1").exists()
    names = zipfile.ZipFile(wheel).namelist()
    assert "truesum/py.typed" in names
    assert not [name for name in names if name.endswith((".c", ".h", ".a", ".pyc", ".cmake"))]


def test_sdist_with_no_nvcc_takes_the_compiler_from_pypi(dist, tmp_path):
    sdist = next(dist.glob("*.tar.gz"))
    hidden = {"CUDACXX": os.devnull, "CUDA_HOME": None, "TRUESUM_KERNEL_CACHE": ""}
    extension = install_and_sum(tmp_path, sdist, **hidden)
    assert has_kernels(extension)


def test_git_url_without_kernels(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    extension = install_and_sum(tmp_path, f"git+file://{ROOT}", TRUESUM_CUDA="OFF")
    assert not has_kernels(extension)
    assert "nvcc" in run(tmp_path / "bin/truesum", "info")
