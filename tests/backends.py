"""The array libraries and devices that one test body is run on."""

import numpy as np
import pytest

import oracle


def need(module):
    """Imports a module, or skips the test."""
    return pytest.importorskip(module, reason=f"{module} is not installed")


class Backend:
    """Moves NumPy arrays to one library and device, and results back."""

    on_gpu = False
    unsigned_sums = True

    def __init__(self, name):
        self.name = name

    def __repr__(self):
        return self.name

    def put(self, x):
        return x

    def get(self, result):
        assert isinstance(result, (np.ndarray, np.generic))
        return np.asarray(result)

    def put_strided(self, base, shape, strides, offset):
        """A view of the vector `base`, with strides and offset in elements; and its NumPy twin."""
        size = base.itemsize
        twin = np.ndarray(shape, base.dtype, base, offset * size, [s * size for s in strides])
        return self._strided(base, shape, strides, offset, twin), twin

    def _strided(self, base, shape, strides, offset, twin):
        return self.put(twin)

    def check(self, op, x, y=None, *, where=None, **options):
        """Calls truesum's function on NumPy data moved here, and compares with the oracle."""
        __tracebackhide__ = True
        import truesum  # here, so that tests of the command alone need no package

        operands = [self.put(x)] if y is None else [self.put(x), self.put(y)]
        weights = {"weights": operands.pop()} if op == "average" and y is not None else {}
        mask = None if where is None else self.put(where)
        got = getattr(truesum, op)(*operands, where=mask, **weights, **options)
        self.compare(got, op, x, y, where=where, **options)

    def compare(self, got, op, x, y=None, *, where=None, dtype=None, **options):
        __tracebackhide__ = True
        y_type = None if y is None else y.dtype.name
        dtype = dtype or oracle.default_type(op, x.dtype.name, self.unsigned_sums, y_type)
        where = True if where is None else where
        want = oracle.expected(op, x, y, where=where, dtype=dtype, **options)
        oracle.assert_same_bits(self.get(got), want)


class Torch(Backend):
    unsigned_sums = False

    def __init__(self, name):
        super().__init__(name)
        self.torch = need("torch")
        self.device = name.removeprefix("torch-")
        self.on_gpu = self.device == "cuda"

    def put(self, x):
        x = np.array(x, order="K")
        if x.dtype.name == "bfloat16":
            return self.put(x.view(np.int16)).view(self.torch.bfloat16)
        return self.torch.from_numpy(x).to(self.device)

    def get(self, result):
        assert result.device.type == self.device
        if result.dtype == self.torch.bfloat16:
            return self.get(result.detach().view(self.torch.int16)).view("bfloat16")
        return result.detach().cpu().numpy()

    def _strided(self, base, shape, strides, offset, twin):
        if any(stride < 0 for stride in strides):
            return self.put(twin)  # PyTorch has no negative strides
        return self.put(base).as_strided(shape, strides, offset)


class CuPy(Backend):
    on_gpu = True

    def __init__(self, name):
        super().__init__(name)
        self.cupy = need("cupy")

    def put(self, x):
        return self.cupy.asarray(np.array(x, order="K"))

    def get(self, result):
        assert isinstance(result, self.cupy.ndarray)
        return result.get()

    def _strided(self, base, shape, strides, offset, twin):
        if twin.size == 0:
            return self.put(twin)
        memory = self.put(base).data + offset * base.itemsize
        return self.cupy.ndarray(twin.shape, base.dtype, memory, twin.strides)


class Jax(Backend):
    def __init__(self, name):
        super().__init__(name)
        self.jax = need("jax")
        self.jax.config.update("jax_enable_x64", True)
        platform = name.removeprefix("jax-")
        self.on_gpu = platform == "cuda"
        try:
            self.device = self.jax.devices(platform)[0]
        except RuntimeError:
            pytest.skip(f"JAX has no {platform} plug-in")

    def put(self, x):
        return self.jax.device_put(np.array(x, order="C"), self.device)

    def get(self, result):
        assert result.devices() == {self.device}
        return np.asarray(result)


def backend_named(name):
    classes = {"numpy": Backend, "torch": Torch, "cupy": CuPy, "jax": Jax}
    return classes[name.partition("-")[0]](name)


HOST_BACKENDS = [
    "numpy",
    pytest.param("torch-cpu", marks=pytest.mark.heavy),
    pytest.param("jax-cpu", marks=pytest.mark.heavy),
]
GPU_BACKENDS = [
    pytest.param(name, marks=[pytest.mark.gpu, pytest.mark.heavy])
    for name in ("torch-cuda", "cupy", "jax-cuda")
]
