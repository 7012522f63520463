"""A tensor with no memory of its own is never read, whichever way it comes in."""

import numpy as np
import pytest

import truesum
from backends import need

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]


def wrapper(torch, tensor, use):
    class Wrapper(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, *arguments, **options):
            return NotImplemented

    layout = (tensor.shape, tensor.stride(), 1)
    use(
        torch.Tensor._make_wrapper_subclass(
            Wrapper, *layout, dtype=tensor.dtype, device=tensor.device
        )
    )


def fake(torch, tensor, use):
    use(torch._subclasses.FakeTensorMode().from_tensor(tensor))


def meta(torch, tensor, use):
    use(tensor.new_empty(4, device="meta")[1:])


def zero(torch, tensor, use):
    use(torch._efficientzerotensor(4, dtype=tensor.dtype, device=tensor.device)[1:])


def freed(torch, tensor, use):
    tensor.untyped_storage().resize_(0)
    use(tensor)


def functional(torch, tensor, use):
    torch.func.functionalize(use)(tensor)


def batched(torch, tensor, use):
    torch.vmap(lambda row: use(row) or row)(tensor[None])


def differentiated(torch, tensor, use):
    torch.func.grad(lambda x, other: use(other) or x)(torch.ones(()), tensor)


KINDS = [wrapper, fake, meta, zero, freed, functional, batched, differentiated]


def sliced(torch, values, device):
    """Its offset is not 0, so its address is not null even when its storage's is."""
    return torch.tensor([values[0], *values], device=device)[1:]


def direct_reads(device):
    """For each type of tensor, the calls in which PyTorch's dispatcher has no say."""
    x, Accumulator = np.ones(3, np.float32), truesum.Accumulator
    floats = [
        lambda t: truesum.dot(x, t),
        lambda t: truesum.sum(x, (), out=t),
        lambda t: truesum.classic.sum(t, "kahan"),
        lambda t: Accumulator().add_products(x, t),
    ]
    for home in {"cpu", device}:
        floats.append(lambda t, home=home: Accumulator(home).add(t))
        floats.append(lambda t, home=home: Accumulator(home).add_squares([t, t]))
    yield from (([1.0, 2.0, 3.0], call) for call in floats)
    yield [True] * 3, lambda t: truesum.sum(x, where=t)
    yield [True] * 3, lambda t: truesum.sum(np.ma.array(x, mask=[0, 1, 0]), where=t)
    yield [True] * 3, lambda t: Accumulator().add(x, where=t)
    yield [0, 1, 3], lambda t: truesum.segment_sum(x, t)


@pytest.mark.parametrize("kind", KINDS)
def test_a_direct_read_is_refused(kind, device):
    torch = need("torch")
    for values, call in direct_reads(device):
        with pytest.raises(TypeError, match="memory of its own"):
            kind(torch, sliced(torch, values, device), call)


@pytest.mark.parametrize("kind", [wrapper, zero, freed])
def test_so_is_a_call_on_tensors_alone(kind, device):
    torch = need("torch")
    x = torch.ones(3, device=device)
    for values, call in [
        ([1.0, 2.0, 3.0], truesum.sum),
        ([1.0, 2.0, 3.0], lambda t: truesum.dot(x, t)),
        ([1.0, 2.0, 3.0], lambda t: truesum.torch.get_total_norm([x, t])),
        ([1.0, 2.0, 3.0], lambda t: truesum.sum(x, (), out=t)),
        ([True] * 3, lambda t: truesum.sum(x, where=t)),
        ([0, 1, 3], lambda t: truesum.segment_sum(x, t)),
    ]:
        with pytest.raises(TypeError, match="memory of its own|dispatch failed"):
            kind(torch, sliced(torch, values, device), call)


def test_a_subclass_or_a_slice_that_has_memory_is_read(device):
    torch = need("torch")

    class Tagged(torch.Tensor):
        pass

    x = sliced(torch, [1.0, 2.0, 3.0], device)
    assert truesum.Accumulator().add([x.as_subclass(Tagged), x[3:], x.new_empty(0)]).sum() == 6
