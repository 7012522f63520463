"""Each way to install the package gives one that sums, and the command."""

import gzip
import os
import shutil
import sys
import zipfile

import pytest
from installing import (
    QUICK_BUILD,
    ROOT,
    SUM,
    attempt,
    check_command,
    check_device_header,
    defined_symbols,
    install_and_sum,
    needs_beyond_libc,
    pip,
    run,
)


def has_kernels(binary):
    return b"compute_" in binary and b"\x50\xed\x55\xba" in binary


def library_of(package):
    [library] = package.glob("libtruesum-private-*.so")
    return library


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv") / "a name [with] *signs?"
    return folder, install_and_sum(folder, wheel)


def test_wheel(wheel, venv, tmp_path):
    gzipped = tmp_path / "numbers.gz"
    gzipped.write_bytes(gzip.compress(b"1\n2\n"))
    folder, package = venv
    extension, library = package / "_native.abi3.so", library_of(package)
    assert needs_beyond_libc(extension) <= {"libm.so.6", library.name}
    assert needs_beyond_libc(library) <= {"libm.so.6"}
    assert defined_symbols(extension, "--dynamic") == {"PyInit__native"}
    assert run(folder / "bin/truesum", gzipped) == "3\n"
    assert (folder / "share/man/man1/truesum.1").exists()
    names = zipfile.ZipFile(wheel).namelist()
    assert "truesum/py.typed" in names
    assert not [name for name in names if name.endswith((".c", ".a", ".pyc", ".cmake"))]
    assert all(name.startswith("truesum/include/") for name in names if name.endswith(".h"))


def test_get_include(venv):
    program = "import truesum; print(truesum.get_include(), end='')"
    assert run(venv[0] / "bin/python", "-c", program) == str(venv[1] / "include")
    check_device_header(venv[1] / "include")


def test_the_wheel_holds_the_kernels_once(wheel, venv):
    if "built with CUDA" not in run(venv[0] / "bin/truesum", "info"):
        pytest.skip("the wheel has no kernels")
    archive = zipfile.ZipFile(wheel)
    assert sum(has_kernels(archive.read(name)) for name in archive.namelist()) == 1


def test_another_libtruesum_in_the_process_takes_none_of_our_calls(venv, tmp_path):
    other = "int truesum_get_num_threads(void) { return -7; }"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "other.so", stdin=other)
    program = "import truesum; truesum.set_num_threads(3); print(truesum.get_num_threads())"
    assert run(venv[0] / "bin/python", "-c", program, LD_PRELOAD=tmp_path / "other.so") == "3\n"


def test_the_package_needs_nothing_outside_its_folder(venv, tmp_path):
    shutil.copytree(venv[1], tmp_path / "truesum")
    assert run(sys.executable, "-c", SUM, PYTHONPATH=tmp_path) == "1.0\n"


def test_a_link_to_the_command(venv, tmp_path):
    (tmp_path / "total").symlink_to(venv[0] / "bin/truesum")
    check_command(tmp_path / "total")
    assert float(run("total", stdin="1\n2\n", PATH=tmp_path)) == 3
    assert float(run("./total", stdin="1\n2\n", cwd=tmp_path)) == 3


def test_a_copy_of_the_command_says_what_it_lacks(venv, tmp_path):
    copy = shutil.copy(venv[0] / "bin/truesum", tmp_path)
    result = attempt(copy, stdin="1\n2\n")
    assert (result.returncode, result.stdout) == (127, "")
    assert "LD_LIBRARY_PATH" in result.stderr
    assert float(run(copy, stdin="1\n2\n", LD_LIBRARY_PATH=venv[1])) == 3


@pytest.mark.parametrize("scheme", ["--user", "--prefix={}", "--target={}"])
def test_outside_a_virtual_environment(wheel, tmp_path, scheme):
    options = [scheme.format(tmp_path), "--ignore-installed", "--break-system-packages"]
    pip(sys._base_executable, "install", *options, wheel, PYTHONUSERBASE=tmp_path)
    check_command(next(tmp_path.rglob("bin/truesum")))
    packages = next(tmp_path.rglob("truesum/__init__.py")).parents[1]
    assert run(sys.executable, "-c", SUM, PYTHONPATH=packages) == "1.0\n"


def test_links_into_an_unpacked_wheel(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    [command] = tmp_path.glob("*.data/scripts/truesum")
    command.chmod(0o755)
    check_command(command)


def test_after_auditwheel(wheel, tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    run(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", tmp_path, wheel, PATH=path)
    [repaired] = tmp_path.glob("*manylinux*.whl")
    install_and_sum(tmp_path / "venv", repaired)
    assert len(list((tmp_path / "venv/lib").rglob("libtruesum*"))) == 1


def test_editable(tmp_path):
    install_and_sum(tmp_path, "--editable", ROOT, **QUICK_BUILD)


def test_sdist_with_no_nvcc_takes_the_compiler_from_pypi(dist, tmp_path):
    sdist = next(dist.glob("*.tar.gz"))
    hidden = {"CUDACXX": os.devnull, "CUDA_HOME": None, "TRUESUM_KERNEL_CACHE": ""}
    package = install_and_sum(tmp_path, sdist, **hidden)
    assert has_kernels(library_of(package).read_bytes())


def test_git_url_without_kernels(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    package = install_and_sum(tmp_path, f"git+file://{ROOT}", **QUICK_BUILD)
    assert not has_kernels(library_of(package).read_bytes())
    assert "nvcc" in run(tmp_path / "bin/truesum", "info")
