"""`make install`, and programs built against what it installs."""

import re

import pytest
from installing import (
    ROOT,
    check_device_header,
    defined_symbols,
    dynamic_entries,
    needs_beyond_libc,
    pkg_config,
    run,
)

USER = ROOT / "tests/install"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def test_the_command(prefix):
    assert run(prefix / "bin/truesum", stdin="1e100\n1\n-1e100\n").strip() in ("1", "1.0")
    assert (prefix / "share/man/man1/truesum.1").exists()


def test_the_device_header(prefix):
    check_device_header(prefix / "include")


def test_find_package(prefix, tmp_path):
    run("cmake", "-S", USER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "with_truesum") == run(tmp_path / "with_static") == "1\n"
    assert needs_beyond_libc(tmp_path / "with_truesum") == {"libtruesum.so.0"}
    assert not needs_beyond_libc(tmp_path / "with_static")


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -xc++"])
def test_pkg_config_shared(lib, tmp_path, compiler):
    run(*compiler.split(), *STRICT, USER / "sum.c", *pkg_config(lib), "-o", tmp_path / "sum")
    assert run(tmp_path / "sum", LD_LIBRARY_PATH=lib) == "1\n"
    assert "libtruesum.so.0" in needs_beyond_libc(tmp_path / "sum")


def test_pkg_config_static(lib, tmp_path):
    run("cc", "-static", USER / "sum.c", *pkg_config(lib, "--static"), "-o", tmp_path / "sum")
    assert run(tmp_path / "sum") == "1\n"


def test_the_shared_library_stands_alone(lib):
    assert dynamic_entries(lib / "libtruesum.so", "SONAME") == {"libtruesum.so.0"}
    assert not needs_beyond_libc(lib / "libtruesum.so")
    assert "NODELETE" in run("readelf", "--dynamic", lib / "libtruesum.so")


@pytest.fixture(scope="module")
def declared(prefix):
    headers = "".join(header.read_text() for header in (prefix / "include").glob("*.h"))
    return set(re.findall(r"^TRUESUM_API [^(]*?(\w+)\(", headers, re.MULTILINE))


def test_only_the_public_names_are_exported(lib, declared):
    assert defined_symbols(lib / "libtruesum.so", "--dynamic") == declared
    assert defined_symbols(lib / "libtruesum.a", "--extern-only") == declared


def test_the_static_library_leaks_no_name_from_a_shared_object(lib, declared, tmp_path):
    flags = pkg_config(lib, "--static")
    flags[flags.index("-ltruesum")] = "-l:libtruesum.a"
    run("cc", "-shared", "-fPIC", USER / "sum.c", *flags, "-o", tmp_path / "user.so")
    assert defined_symbols(tmp_path / "user.so", "--dynamic") == declared | {"main"}
