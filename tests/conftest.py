"""The gpu marker, and fixtures that run one test body on every back end."""

import ctypes
import functools
import os

import pytest
from hypothesis import HealthCheck, settings

from backends import GPU_BACKENDS, HOST_BACKENDS, backend_named, need

# JAX would otherwise take most of the card from the other libraries and test processes.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# The ranks that tests start talk on loopback only.
os.environ.update(
    {
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_IB_DISABLE": "1",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        # Containers run as root, with fewer cores than ranks.
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")


@functools.cache
def why_there_is_no_gpu():
    """Asks the driver itself, so that a fault in truesum cannot turn failures into skips."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    count = ctypes.c_int()
    error = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return None if count.value else f"the NVIDIA driver finds no GPU (error {error})"


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := why_there_is_no_gpu()):
        if os.environ.get("TRUESUM_REQUIRE_GPU") == "1":
            pytest.fail(f"TRUESUM_REQUIRE_GPU is set, but {reason}", pytrace=False)
        pytest.skip(f"needs a GPU: {reason}")


@pytest.fixture(params=HOST_BACKENDS + GPU_BACKENDS)
def on(request):
    """Every back end in turn."""
    return backend_named(request.param)


@pytest.fixture(params=GPU_BACKENDS)
def on_gpu(request):
    return backend_named(request.param)


@pytest.fixture(params=["jax-cpu", pytest.param("jax-cuda", marks=pytest.mark.gpu)])
def on_jax(request):
    return backend_named(request.param)


@pytest.fixture
def jax():
    """The module, with the CPU as its default device."""
    on = backend_named("jax-cpu")
    with on.jax.default_device(on.device):
        yield on.jax


@pytest.fixture
def torch():
    return need("torch")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """A device as PyTorch names it."""
    return request.param
