"""Importing this adds the accessor `truesum` to xarray's DataArray and Dataset."""

import xarray as _xarray

from ._xarray.accessor import Accessor as _Accessor

__all__: list[str] = []

_xarray.register_dataarray_accessor("truesum")(_Accessor)
_xarray.register_dataset_accessor("truesum")(_Accessor)
