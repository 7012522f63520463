"""Compiling a Fortran program against the module in the build tree."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("TRUESUM_BUILD", Path(__file__).parents[1] / "build"))


def build_fortran(source, folder, compiler="gfortran"):
    module = BUILD / "fortran/libtruesum_fortran.a"
    if not module.exists() or not shutil.which(compiler):
        pytest.skip(f"needs {compiler} and {module}")
    options = ["-Wall", "-Werror", "-fopenmp", "-ffree-line-length-none"]
    inputs = [source, f"-I{BUILD}/fortran/modules", module, BUILD / "libtruesum.a", "-ldl"]
    subprocess.run([compiler, *options, *inputs, "-o", folder / "program"], check=True)
    return folder / "program"
