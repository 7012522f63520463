"""The accessor of truesum.xarray."""
