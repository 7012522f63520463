import functools
import shutil
import sys

import pytest
from installing import ROOT, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    run("make", "install", f"BUILD={folder}/build", f"PREFIX={folder}/first", cwd=ROOT)
    # Nothing may depend on the build tree, or on where the files were first put.
    shutil.rmtree(folder / "build")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def lib(prefix):
    return next(prefix.rglob("libtruesum.a")).parent


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--sdist", "--wheel", "--outdir", folder, ROOT)
    return folder


@pytest.fixture(scope="session")
def wheel(dist):
    return next(dist.glob("truesum-*-cp311-abi3-*.whl"))


@pytest.fixture(scope="session")
def conda_python(tmp_path_factory):
    """Gives the interpreter of a conda-forge package, such as python=3.12."""

    @functools.cache
    def create(package):
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, to fetch another Python")
        prefix = tmp_path_factory.mktemp("conda") / "python"
        run("micromamba", "create", "-y", "--no-pyc", "-p", prefix, "-c", "conda-forge", package)
        return prefix / "bin/python"

    return create
