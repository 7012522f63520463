"""What truesum needs from data that comes in blocks."""

from typing import Any

from .._request import Shape

# A block: a slice for each axis, with a start and a stop that lie inside it.
Index = tuple[slice, ...]


def whole(shape: Shape) -> Index:
    return tuple(slice(0, length) for length in shape)


def shape_of(index: Index) -> Shape:
    return tuple(span.stop - span.start for span in index)


class Source:
    shape: Shape
    dtype: Any  # NumPy's
    # Its masked elements are nulls, which count as NaNs. Those of other sources are left out.
    may_have_nulls = False

    def read(self, index: Index) -> Any:
        """A NumPy array, which may be masked."""
        raise NotImplementedError

    def read_whole(self) -> Any:
        return self.read(whole(self.shape))

    def is_one_block(self) -> bool:
        raise NotImplementedError


class Column(Source):
    """A vector in memory, in pieces or with gaps."""

    def block_end(self, start: int) -> int:
        """How far it is best read from `start`."""
        raise NotImplementedError

    def edges(self) -> list[int]:
        edges = [0]
        while edges[-1] < self.shape[0]:
            edges.append(self.block_end(edges[-1]))
        return edges

    def is_one_block(self) -> bool:
        return self.shape == (0,) or self.shape == (self.block_end(0),)
