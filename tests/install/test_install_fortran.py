"""Fortran programs built against what `make install` installs."""

import shutil

import pytest
from installing import ROOT, needs_beyond_libc, pkg_config, run

PROGRAM = ROOT / "tests/fortran/test_module.f90"

pytestmark = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


def test_find_package(prefix, tmp_path):
    run("cmake", "-S", ROOT / "tests/install/fortran", "-B", tmp_path, CMAKE_PREFIX_PATH=prefix)
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "with_module") == ""


def test_pkg_config(lib, tmp_path):
    run("gfortran", PROGRAM, *pkg_config(lib, package="truesum-fortran"), cwd=tmp_path)
    assert run(tmp_path / "a.out", LD_LIBRARY_PATH=lib) == ""
    assert "libtruesum.so.0" in needs_beyond_libc(tmp_path / "a.out")


@pytest.mark.parametrize("options", ["-O0 -fcheck=all", "-O3", "-fdefault-integer-8"])
def test_the_installed_source(prefix, lib, tmp_path, options):
    source = prefix / "share/truesum/fortran"
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    run("gcc", "-c", *strict, source / "truesum_bridge.c", f"-I{prefix}/include", cwd=tmp_path)
    compiler = ["gfortran", "-std=f2018", *options.split()]
    run(*compiler, "-c", *strict, source / "truesum.f90", cwd=tmp_path)
    objects = tmp_path.glob("*.o")
    run(*compiler, "-I.", PROGRAM, *objects, f"-L{lib}", "-ltruesum", cwd=tmp_path)
    assert run(tmp_path / "a.out", LD_LIBRARY_PATH=lib) == ""


@pytest.mark.parametrize(
    "option, compiler",
    [
        ("-DTRUESUM_TESTS=ON", "false"),
        ("-DTRUESUM_FORTRAN=OFF", "gfortran"),
        ("-DTRUESUM_SANITIZE=undefined", "gfortran"),
        ("-DCMAKE_SYSTEM_NAME=Linux", "gfortran"),  # which makes it a cross build
        ("-DCMAKE_Fortran_FLAGS=-std=f2003", "gfortran"),  # stands in for an old compiler
    ],
)
def test_the_module_is_left_out_quietly(tmp_path, option, compiler):
    run("cmake", "-S", ROOT, "-B", tmp_path, "-DTRUESUM_CUDA=OFF", option, FC=compiler)
    targets = run("cmake", "--build", tmp_path, "--target", "help")
    assert "truesum_shared" in targets and "truesum_fortran" not in targets
