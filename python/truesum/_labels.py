"""Operands are paired by position, so those of xarray and pandas must be lined up already."""

import itertools
from typing import Any

from ._request import Request

_UNLABELLED = (None, None)


def _axes_of(array: Any) -> list[tuple[Any, Any]]:
    """Each axis's name and its index of labels, either of which may be None. Last axis first."""
    if isinstance(dims := getattr(array, "dims", None), tuple):
        return [(dim, getattr(array, "indexes", {}).get(dim)) for dim in reversed(dims)]
    if isinstance(axes := getattr(array, "axes", None), list):
        return [(None, index) for index in reversed(axes) if hasattr(index, "equals")]
    return []


def _labels_differ(a: Any, b: Any) -> bool:
    if a is None or b is None or (len(a) == 1) != (len(b) == 1):  # or one of them is broadcast
        return False
    return not a.equals(b)


def check_labels(**operands: Any) -> None:
    _compare({name: _axes_of(array) for name, array in operands.items() if array is not None})


def check_keyed_labels(request: Request, later_axes: int, keys_are_vector: bool) -> None:
    """`later_axes` of x come after the one that is grouped."""
    axes = {name: _axes_of(getattr(request, name)) for name in ("x", "keys", "where")}
    for name in ("keys", "where"):
        if keys_are_vector and len(axes[name]) == 1:
            axes[name] = [_UNLABELLED] * later_axes + axes[name]
    target = enumerate(_axes_of(request.start))
    _compare(axes | {"target": [_UNLABELLED if a == later_axes else axis for a, axis in target]})


def check_weighted_labels(request: Request, later_axes: int) -> None:
    """`later_axes` of x come after the weights' last."""
    axes = {name: _axes_of(getattr(request, name)) for name in ("x", "where")}
    _compare(axes | {"weights": [_UNLABELLED] * later_axes + _axes_of(request.y)})


def _compare(axes: dict[str, list[tuple[Any, Any]]]) -> None:
    for first, second in itertools.combinations(axes, 2):
        for (dim, labels), (its_dim, its_labels) in zip(axes[first], axes[second], strict=False):
            if None not in (dim, its_dim) and dim != its_dim:
                fault = f"would pair the dimensions {dim!r} and {its_dim!r}"
            elif _labels_differ(labels, its_labels):
                fault = "have different labels"
            else:
                continue
            raise ValueError(
                f"{first} and {second} {fault}, and truesum goes by position; line them up first, "
                f"with xarray.broadcast({first}, {second}) or pandas' {first}.align({second})"
            )
