"""Arrays on disk, whose libraries read any block that they are asked for."""

import math
from typing import Any

import numpy

from .._codes import type_code
from .._request import Shape
from . import tiling
from .base import Index, Source


class Stored(Source):
    """As it stands, an array of zarr, h5py or h5netcdf."""

    is_writable = True

    def __init__(self, array: Any) -> None:
        if array.shape is None:
            raise TypeError("the dataset has a null dataspace, and so no elements and no shape")
        self.array = array
        self.shape = tuple(array.shape)
        type_code(array.dtype)
        self.dtype = numpy.dtype(array.dtype)

    def chunks(self) -> Shape | None:
        """The shape of what is stored together, or None if the array is contiguous."""
        chunks: Shape | None = self.array.chunks
        return chunks

    def read(self, index: Index) -> Any:
        return numpy.asanyarray(self.array[index])

    def is_one_block(self) -> bool:
        return bool(math.prod(self.shape) * self.dtype.itemsize <= tiling.BLOCK_BYTES)


class NetCDFVariable(Stored):
    def __init__(self, array: Any) -> None:
        super().__init__(array)
        if not self.is_one_block():  # scaling changes the type, and only a read shows how
            self.dtype = self.read((slice(0, 0),) * len(self.shape)).dtype

    def chunks(self) -> Shape | None:
        chunks = self.array.chunking()
        return tuple(chunks) if isinstance(chunks, list) else None


class LazyVariable(Stored):
    """xarray's. Indexing one reads nothing, and loading the part leaves the whole on disk."""

    is_writable = False

    def chunks(self) -> Shape | None:
        preferred = self.array.encoding.get("preferred_chunks")
        if not preferred:
            return None
        return tuple(int(numpy.max(preferred.get(dim, 1))) for dim in self.array.dims)

    def read(self, index: Index) -> Any:
        return self.array[index].values
