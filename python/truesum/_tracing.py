"""What code that serves every library must know of torch.compile. It never imports PyTorch."""

import functools
from collections.abc import Callable
from sys import modules
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_compiling() -> bool:
    compiler = modules.get("torch.compiler")
    try:
        return compiler is not None and bool(compiler.is_dynamo_compiling())
    except AttributeError:  # PyTorch is too old, or another thread is still importing it
        return False


def surely(condition: Any) -> Any:
    """A fact about sizes. One that depends on data is false here, and is checked when it runs."""
    shapes: Any = modules.get("torch.fx.experimental.symbolic_shapes")
    if hasattr(shapes, "guard_or_false") and isinstance(condition, (bool, shapes.SymBool)):
        return shapes.guard_or_false(condition)
    return condition


def between_graphs(method: _Function) -> _Function:
    """For a method of Accumulator, whose state no graph can hold."""

    @functools.wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        # The compiler may pass over this frame and still take the method's, so it is not asked.
        if "torch._dynamo" not in modules or not hasattr(modules["torch"], "compiler"):
            return method(*arguments, **options)
        from ._routes.torch_graph_break import call_uncompiled

        return call_uncompiled(method, arguments, options)

    return cast(_Function, call)
