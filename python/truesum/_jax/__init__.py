"""The reductions as one JAX primitive, which XLA runs through the extension's handler."""
