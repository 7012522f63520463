"""The build backend: scikit-build-core, with NVIDIA's compiler from PyPI if there is no nvcc."""

import os
import platform
import re
import shutil
import subprocess
import sys
from importlib import metadata

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403  (the hooks that are not replaced below)

Settings = dict[str, str | list[str]] | None

OLDEST_NVCC = 12
# Every driver for CUDA 13 can compile the PTX of 13.0, which is not so for later minor versions.
COMPILER_PACKAGES = [
    f"nvidia-{part}==13.0.*"
    for part in ("cuda-nvcc", "cuda-crt", "cuda-runtime", "cuda-cccl", "nvvm")
]


def _has_nvcc() -> bool:
    """Looks where nvcc.cmake does, in the same order."""
    homes = [os.environ[name] for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    folders = [f"{home}/bin" for home in homes] + os.get_exec_path() + ["/usr/local/cuda/bin"]
    nvcc = os.environ.get("CUDACXX") or shutil.which("nvcc", path=os.pathsep.join(folders))
    if not nvcc or not shutil.which(nvcc):
        return False
    banner = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
    release = re.search(r"release (\d+)", banner)
    return release is not None and int(release[1]) >= OLDEST_NVCC


def _needs_compiler() -> bool:
    return (
        sys.platform == "linux"
        and platform.machine() in ("x86_64", "aarch64")
        and platform.libc_ver()[0] == "glibc"
        and os.environ.get("TRUESUM_CUDA", "ON").upper() not in ("OFF", "0", "NO", "FALSE")
        and not _has_nvcc()
    )


def _point_cmake_at_compiler() -> None:
    if not _needs_compiler():
        return
    try:
        files = metadata.files("nvidia-cuda-nvcc") or []
    except metadata.PackageNotFoundError:
        return  # Without build isolation nothing installs it, and the build is CPU-only.
    for file in files:
        if file.name == "nvcc":
            os.environ["CUDACXX"] = str(file.locate())


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    compiler = COMPILER_PACKAGES if _needs_compiler() else []
    return build.get_requires_for_build_wheel(config_settings) + compiler


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    compiler = COMPILER_PACKAGES if _needs_compiler() else []
    return build.get_requires_for_build_editable(config_settings) + compiler


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _point_cmake_at_compiler()
    return build.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _point_cmake_at_compiler()
    return build.build_editable(wheel_directory, config_settings, metadata_directory)
