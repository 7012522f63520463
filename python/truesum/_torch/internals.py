"""All of PyTorch's private API that the switch uses. Each hook leaves its undoing on a stack."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map_only

from .._libraries.base import is_older

# Takes an overload's name, PyTorch's own way to carry it out, and its arguments and options.
Route = Callable[[str, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]

_OLDEST = "2.9"  # which brought get_kernel
# We have no sparse kernels, but must see those calls to say so.
_BACKENDS = [
    f"{layout}{device}" for layout in ("", "Sparse", "SparseCsr") for device in ("CPU", "CUDA")
]
_AUTOGRAD = ["AutogradCPU", "AutogradCUDA"]


def check_version() -> None:
    if is_older(torch, _OLDEST):
        raise ImportError(
            f"the switch needs torch {_OLDEST} or later, but {torch.__version__} is loaded; "
            "upgrade it, or call the functions of truesum.torch"
        )


def copies_of(arguments: Any) -> Any:
    return tree_map_only(Tensor, Tensor.clone, arguments)


def without_autograd(function: Callable[..., Any], arguments: Any, options: Any) -> Any:
    """Autograd has seen the call before a kernel does, but its tensors still ask for gradients."""
    reverse, forward = torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()
    # The context managers for these take as long as a short sum.
    torch._C._set_grad_enabled(False)
    torch._C._set_fwd_grad_enabled(False)
    try:
        return function(*arguments, **options)
    finally:
        torch._C._set_grad_enabled(reverse)
        torch._C._set_fwd_grad_enabled(forward)


def _overload(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def _put_back(table: MutableMapping[Any, Any], keys: list[Any], old: Mapping[Any, Any]) -> None:
    for key in keys:
        table.pop(key, None)
    table.update(old)


def _take_out(undo: contextlib.ExitStack, table: Any, keys: list[Any]) -> None:
    undo.callback(_put_back, table, keys, {key: table.pop(key) for key in keys if key in table})


def hook_kernels(
    undo: contextlib.ExitStack,
    names: Iterable[str],
    route: Route,
    quickened: Callable[[str, Any], Any],
    above_autograd: bool = False,
) -> None:
    def override(name: str, backend: str) -> Any:
        # None of these kernels passes the call on, so none needs the caller's own keys.
        keys = torch.DispatchKeySet(getattr(torch.DispatchKey, backend))
        saved = torch.library.get_kernel(_overload(name), backend)
        theirs = functools.partial(saved.call_boxed, keys)

        def kernel(*arguments: Any, **options: Any) -> Any:
            return route(name, theirs, arguments, options)

        # It may be called between two compiled graphs.
        return quickened(name, torch.compiler.disable(kernel))

    library = torch.library.Library("aten", "IMPL")
    undo.callback(library._destroy)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name in names:
            for backend in _BACKENDS + (_AUTOGRAD if above_autograd else []):
                if torch._C._dispatch_has_computed_kernel_for_dispatch_key(
                    f"aten::{name}", backend
                ):
                    library.impl(name, override(name, backend), backend)


def hook_compiler(undo: contextlib.ExitStack, names: Iterable[str]) -> None:
    """Makes Inductor call these operators' kernels, where it would write its own code for them."""
    from torch._inductor import decomposition, lowering

    for forget in (torch.compiler.reset, decomposition.fast_random_decomps.cache_clear):
        forget()
        undo.callback(forget)
    # Otherwise the cache on disk would serve code that was compiled with the switch off.
    config = torch.compiler.config
    undo.callback(setattr, config, "cache_key_tag", config.cache_key_tag)
    config.cache_key_tag += "truesum-exact"

    overloads = [_overload(name) for name in names]
    _take_out(undo, decomposition.decompositions, overloads)
    _take_out(undo, lowering.lowerings, overloads)
    for marked in (lowering.fallbacks, lowering.needs_realized_inputs):
        for overload in overloads:
            if overload not in marked:
                undo.callback(marked.discard, overload)
    for overload in overloads:
        lowering.make_fallback(overload, warn=False, override_decomp=True)


def hook_dtensors(undo: contextlib.ExitStack, names: Iterable[str], route: Route) -> None:
    if not torch.distributed.is_available():
        return
    from .._routes import torch_sharded as sharded

    def handle(name: str, overload: Any, arguments: Any, options: Any) -> Any:
        # DTensor has no way back from a handler to its own rule.
        theirs = functools.partial(sharded.on_whole_tensors, overload)
        return route(name, theirs, arguments, options)

    handlers = {_overload(name): functools.partial(handle, name) for name in names}
    _take_out(undo, sharded.handlers(), list(handlers))
    sharded.handlers().update(handlers)
