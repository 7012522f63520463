"""The build backend: scikit-build-core, with NVIDIA's compiler from PyPI if no nvcc suits."""

import os
import platform
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403  (the hooks that are not replaced below)

Settings = dict[str, str | list[str]] | None

# Every driver for CUDA 13 can compile the PTX of 13.0, which is not so for later minor versions.
COMPILER_PACKAGES = [
    f"nvidia-{part}==13.0.*"
    for part in ("cuda-nvcc", "cuda-crt", "cuda-runtime", "cuda-cccl", "nvvm")
]


def _has_nvcc() -> bool:
    archs = os.environ.get("TRUESUM_CUDA_ARCHS", "auto")
    search = ["sh", str(Path(__file__).with_name("find_nvcc.sh")), archs]
    return subprocess.run(search, stdout=subprocess.DEVNULL).returncode == 0


def _needs_compiler() -> bool:
    return (
        sys.platform == "linux"
        and platform.machine() in ("x86_64", "aarch64")
        and platform.libc_ver()[0] == "glibc"
        and os.environ.get("TRUESUM_CUDA", "ON").upper() not in ("OFF", "0", "NO", "FALSE")
        and not _has_nvcc()
    )


def _point_cmake_at_compiler() -> None:
    try:
        files = metadata.files("nvidia-cuda-nvcc") or []
    except metadata.PackageNotFoundError:
        return  # It was not needed, or there is no build isolation to install it.
    for file in files:
        if file.name == "nvcc":
            os.environ["TRUESUM_FETCHED_NVCC"] = str(file.locate())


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
