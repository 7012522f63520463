"""What code that serves every library must know of torch.compile. It never imports PyTorch."""

from sys import modules
from typing import Any


def surely(condition: Any) -> Any:
    """A fact about sizes. One that depends on data is false here, and is checked when it runs."""
    shapes: Any = modules.get("torch.fx.experimental.symbolic_shapes")
    if hasattr(shapes, "guard_or_false") and isinstance(condition, (bool, shapes.SymBool)):
        return shapes.guard_or_false(condition)
    return condition
