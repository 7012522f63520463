"""The driver's constants and signatures, which we declare by hand, match NVIDIA's headers."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OURS = (ROOT / "src/cuda/runtime/driver.h").read_text()

# Errors differ only in their prefix, and a name that is not here is the same in cuda.h.
NVIDIA_NAMES = {
    "CU_SUCCESS": "CUDA_SUCCESS",
    "CU_ATTRIBUTE_SM_COUNT": "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
    "CU_ATTRIBUTE_SM_KHZ": "CU_DEVICE_ATTRIBUTE_CLOCK_RATE",
    "CU_ATTRIBUTE_MEMORY_KHZ": "CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE",
    "CU_ATTRIBUTE_BUS_BITS": "CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH",
    "CU_ATTRIBUTE_L2_BYTES": "CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE",
    "CU_ATTRIBUTE_MAJOR": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
    "CU_ATTRIBUTE_MINOR": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
    "CU_ATTRIBUTE_FP32_OVER_FP64": "CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO",
    "CU_POINTER_MEMORY_TYPE": "CU_POINTER_ATTRIBUTE_MEMORY_TYPE",
    "CU_POINTER_DEVICE_ADDRESS": "CU_POINTER_ATTRIBUTE_DEVICE_POINTER",
    "CU_MEMORY_TYPE_HOST": "CU_MEMORYTYPE_HOST",
    "CU_POINTER_IS_MANAGED": "CU_POINTER_ATTRIBUTE_IS_MANAGED",
    "CU_POINTER_DEVICE": "CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL",
    "CU_MEMORY_TYPE_DEVICE": "CU_MEMORYTYPE_DEVICE",
    "CU_POOL_PINNED": "CU_MEM_ALLOCATION_TYPE_PINNED",
    "CU_POOL_ON_DEVICE": "CU_MEM_LOCATION_TYPE_DEVICE",
    "CU_POOL_KEPT_BYTES": "CU_MEMPOOL_ATTR_RELEASE_THRESHOLD",
    "CU_FUNCTION_DECLARED_BYTES": "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES",
    "CU_FUNCTION_PTX_ARCH": "CU_FUNC_ATTRIBUTE_PTX_VERSION",
    "CU_FUNCTION_MOST_SHARED_BYTES": "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
    "CU_LAUNCH_MAY_OVERLAP": "CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION",
    "CU_CAPTURE_MODE_RELAXED": "CU_STREAM_CAPTURE_MODE_RELAXED",
    "CU_OBJECT_NO_DESTRUCTOR_SYNC": "CU_USER_OBJECT_NO_DESTRUCTOR_SYNC",
    "CU_OBJECT_MOVE": "CU_GRAPH_USER_OBJECT_MOVE",
}

# Handles and enums have other types here. What must agree is the size of each argument, and of
# whatever it points to.
PRELUDE = """
#include <type_traits>
#include "core/error.h"
namespace ours {
#include "cuda/runtime/driver.h"
}
template <class A, class B> constexpr bool alike() {
    using To = std::remove_pointer_t<A>;
    if constexpr (std::is_floating_point_v<A> != std::is_floating_point_v<B>) return false;
    else if constexpr (!std::is_pointer_v<A> || std::is_void_v<To> || std::is_function_v<To>)
        return sizeof(A) == sizeof(B);
    else return std::is_pointer_v<B> && alike<To, std::remove_pointer_t<B>>();
}
template <class R, class... A, class S, class... B> constexpr bool agree(R (*)(A...), S (*)(B...)) {
    if constexpr (sizeof...(A) != sizeof...(B)) return false;
    else return alike<R, S>() && (alike<A, B>() && ...);
}
"""


@pytest.fixture(scope="module")
def headers():
    nvcc = shutil.which("nvcc")
    homes = [os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).parents[1], "/usr/local/cuda"]
    for home in filter(None, homes):
        if Path(home, "include/cudaTypedefs.h").exists() and shutil.which("c++"):
            return Path(home, "include")
    pytest.skip("needs the CUDA toolkit's headers and a C++ compiler")


def check_syntax(headers, lines):
    includes = [f"-I{folder}" for folder in (ROOT / "include", ROOT / "src", headers)]
    result = subprocess.run(
        ["c++", "-std=c++17", "-fsyntax-only", *includes, "-xc++", "-"],
        input="\n".join([PRELUDE, *lines]),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_constants(headers):
    names = re.findall(r"\b(CU_\w+) =", OURS)
    assert names
    lines = ["#include <cuda.h>"]
    for name in names:
        theirs = NVIDIA_NAMES.get(name, name.replace("CU_ERROR_", "CUDA_ERROR_"))
        lines.append(f'static_assert(int(ours::{name}) == int(::{theirs}), "{name}");')
    check_syntax(headers, lines)


def test_signatures(headers):
    typedefs = (headers / "cudaTypedefs.h").read_text()
    asked_for = int(re.search(r"TSUM_DRIVER_ABI = (\d+)", OURS)[1])
    names = re.findall(r"F\((cu\w+)", OURS)
    assert names
    # cuda.h renames functions with macros, so our types are taken before it is read.
    lines = [f"using our_{name} = decltype(ours::tsum_driver.{name});" for name in names]
    lines.append("#include <cudaTypedefs.h>")
    for name in names:
        versions = map(int, re.findall(rf"\*PFN_{name}_v(\d+)\)", typedefs))
        served = max(version for version in versions if version <= asked_for)
        lines.append(f'static_assert(agree(our_{name}(), PFN_{name}_v{served}()), "{name}");')
    check_syntax(headers, lines)
