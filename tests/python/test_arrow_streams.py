"""The rules of Arrow's C stream interface, checked by a producer that counts what is released."""

import ctypes
import errno
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p

import numpy as np
import pytest

import truesum

Release = CFUNCTYPE(None, c_void_p)
Get = CFUNCTYPE(c_int, c_void_p, c_void_p)
GetError = CFUNCTYPE(c_void_p, c_void_p)
ENDING = [("release", Release), ("private_data", c_void_p)]
CHILDREN = [("children", c_void_p), ("dictionary", c_void_p)]
NAME = b"arrow_array_stream"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Schema(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *CHILDREN,
        *ENDING,
    )


class Array(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        *CHILDREN,
        *ENDING,
    )


class Stream(ctypes.Structure):
    _fields_ = (("get_schema", Get), ("get_next", Get), ("get_last_error", GetError), *ENDING)


class Producer:
    """Each chunk is [1, null, 4] with an uncounted null, and a dict of changes; or an errno."""

    def __init__(self, chunks, code=b"l", schema_error=0):
        self.chunks, self.code, self.schema_error = list(chunks), code, schema_error
        self.held = 0
        self.values, self.validity = np.array([9, 1, 2, 4]), np.uint8([0b1011])
        self.buffers = (c_void_p * 2)(self.validity.ctypes.data, self.values.ctypes.data)
        self.message = ctypes.create_string_buffer(b"the disk is on fire")
        self.release = Release(self._release)
        self.stream = Stream(
            Get(self._get_schema),
            Get(self._get_next),
            GetError(lambda _: ctypes.addressof(self.message)),
            Release(lambda _: None),
        )

    def _release(self, _):
        self.held -= 1

    def _get_schema(self, _, address):
        if not self.schema_error:
            schema = Schema.from_address(address)
            schema.format, schema.release = self.code, self.release
            self.held += 1
        return self.schema_error

    def _get_next(self, _, address):
        array = Array.from_address(address)
        if not self.chunks:
            array.release = Release()
            return 0
        if isinstance(chunk := self.chunks.pop(0), int):
            return chunk
        fields = {"length": 3, "nulls": -1, "offset": 1, "n_buffers": 2, "buffers": self.buffers}
        for name, value in (fields | chunk | {"release": self.release}).items():
            setattr(array, name, value)
        self.held += 1
        return 0

    def __arrow_c_stream__(self, requested_schema=None):
        return new_capsule(ctypes.addressof(self.stream), NAME, None)


def test_a_stream_is_read_once_and_every_chunk_is_released():
    for call, want in [
        (truesum.nansum, 11),
        (lambda x: truesum.dot(x, x, skip_nan=True), 35),
        (lambda x: truesum.Accumulator().add(x, skip_nan=True).sum(), 11),
    ]:
        x = Producer([{}, {"length": 0}, {"length": 1}, {}])
        assert call(x) == want
        assert x.held == 0
        with pytest.raises(ValueError, match="read already"):
            call(x)


def test_an_uncounted_null_that_is_not_there_leaves_an_integer():
    assert repr(truesum.sum(Producer([{"length": 1}] * 2))) == repr(np.int64(2))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([{}, errno.EIO],), OSError, "the disk is on fire"),
        (([{}, errno.ENOMEM],), MemoryError, "the disk is on fire"),
        (([], b"l", errno.EINVAL), OSError, "the disk is on fire"),
        (([{}], b"u"), TypeError, "no plain numbers"),
        (([{}], b"+s"), TypeError, "nested"),
        (([{}, {"n_buffers": 1}],), ValueError, "malformed"),
        (([{}, {"length": -1}],), ValueError, "malformed"),
        (([{}, {"offset": -1}],), ValueError, "malformed"),
        (([{}, {"buffers": (c_void_p * 2)()}],), ValueError, "malformed"),
    ],
)
def test_a_failure_is_raised_and_leaves_nothing_held(arguments, error, message):
    x, total = Producer(*arguments), truesum.Accumulator()
    with pytest.raises(error, match=message):
        total.add(x)
    assert x.held == 0 and total.count == 0
