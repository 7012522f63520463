"""The switch. test_torch_samples.py checks it against PyTorch on all kinds of arguments."""

import threading
import warnings

import numpy as np
import pytest

import oracle
import truesum
from backends import need

pytestmark = pytest.mark.heavy

CANCELS = [1e30, 3, -1e30]


@pytest.fixture
def torch():
    yield need("torch")
    truesum.torch.disable()


def is_on(torch):
    """PyTorch's own kernel adds in order, and loses the 3."""
    keys = torch.zeros(3, dtype=torch.long)
    return torch.zeros(1).index_add_(0, keys, torch.tensor(CANCELS)).item() == 3


def threes(torch, x):
    """Each of these is 3 if it is exact."""
    keys, zero = x.new_zeros(3, dtype=torch.long), x.new_zeros(1)
    grid = x.new_zeros(2, 2)
    return {
        "sum": x.sum(),
        "sum of an axis": x[:, None].expand(3, 2).sum(0)[1],
        "nansum": x.nansum(),
        "mean": x.mean() * 3,
        "nanmean": x.nanmean() * 3,
        "dot": x.dot(torch.ones_like(x)),
        "vdot": x.vdot(torch.ones_like(x)),
        "index_add": zero.index_add(0, keys, x),
        "index_add_": zero.clone().index_add_(0, keys, x, alpha=2) / 2,
        "scatter_add": zero.scatter_add(0, keys, x),
        "scatter_add_": zero.clone().scatter_add_(0, keys, x),
        "scatter_reduce": (zero + 5).scatter_reduce(0, keys, x, "sum", include_self=False),
        "scatter_reduce_": (zero + 9).scatter_reduce_(0, keys, x, "mean"),
        "index_put": grid.index_put((keys - 1, keys), x, accumulate=True)[1, 0],
        "index_put_": grid.clone().T.index_put_((keys + 1, keys), x, accumulate=True)[1, 0],
        "cumsum": x.cumsum(0)[-1],
        "cumsum_": x.clone().cumsum_(0)[-1],
    }


def gathers(torch, table, keys):
    """Their gradients are sums."""
    return [
        table[keys],
        table.index_select(0, keys),
        table.gather(0, keys[:, None]),
        torch.nn.functional.embedding(keys, table),
        table + table.new_zeros(3, 1),
    ]


def check_all(torch, device, prepare):
    x = torch.tensor(CANCELS, device=device)
    got = {name: value.item() for name, value in prepare(threes)(torch, x).items()}
    assert got == dict.fromkeys(got, 3)
    table, keys = x.new_zeros(1, 1).requires_grad_(), x.new_zeros(3, dtype=torch.long)
    for index in range(5):
        result = prepare(gathers)(torch, table, keys)[index]
        assert torch.autograd.grad(result, table, x[:, None])[0].item() == 3, index


def test_forward_and_backward_are_exact(torch, device):
    with truesum.torch.exact(strict=True):
        check_all(torch, device, lambda function: function)
        keys = torch.zeros(3, dtype=torch.long, device=device)
        assert keys.bincount(torch.tensor(CANCELS, device=device)).item() == 3


def test_spreads_and_norms_have_the_oracles_bits(torch):
    x = oracle.make("lognormal", 40_000, "float32").reshape(200, 200) + np.float32(1e4)
    tensor = torch.from_numpy(x)
    with truesum.torch.exact(strict=True):
        for got, want in [
            (tensor.var(0), oracle.expected("var", x, axis=0, correction=1)),
            (torch.std_mean(tensor, 1, False)[0], oracle.expected("std", x, axis=1)),
            (torch.var_mean(tensor, 0)[1], oracle.expected("mean", x, axis=0)),
            (tensor.norm(dim=0), oracle.expected("norm", x, axis=0)),
            (tensor.norm(1, 0), oracle.expected("sum", abs(x), axis=0)),
            (torch._foreach_norm([tensor])[0], oracle.expected("norm", x)),
        ]:
            oracle.assert_same_bits(got.numpy(), want)


@pytest.mark.filterwarnings("ignore:.*jit.script")
def test_nanmean_rounds_once(torch, device):
    x = oracle.make("lognormal", 4000, "float32").reshape(200, 20)
    x[::2, 3] = np.nan
    tensor, want = torch.from_numpy(x).to(device), oracle.expected("nanmean", x, axis=1)
    leaf = tensor.clone().requires_grad_()

    def means(rows):
        return rows.nanmean(1)

    slopes = torch.autograd.grad(means(leaf).sum(), leaf)
    with truesum.torch.exact(strict=True):
        results = [means(tensor), means(leaf), torch.compile(means, fullgraph=True)(leaf)]
        results += [
            torch.func.vjp(means, tensor)[0],
            torch.nanmean(tensor, 1, out=tensor[:0, 0] * 1),
        ]
        with torch.inference_mode():
            results.append(means(tensor * 1))
        for got in results:
            oracle.assert_same_bits(got.detach().cpu().numpy(), want)
        for got in results[1:3]:
            torch.testing.assert_close(torch.autograd.grad(got.sum(), leaf), slopes)


def test_negated_views_and_outputs(torch, device):
    """The kernels in C leave both the negation and the output's version to PyTorch."""
    x = torch.tensor(CANCELS, device=device)
    negated, keys = torch.complex(x, x).conj().imag, x.new_zeros(3, dtype=torch.long)
    assert negated.is_neg()
    with truesum.torch.exact(strict=True):
        assert negated.sum() == negated.mean() * 3 == -3
        assert x.new_zeros(1).index_add_(0, keys, negated) == -3
        target = torch.complex(x, x)[1:2].conj().imag
        assert target.index_add_(0, keys, x * 2) == 3
        out = x.new_zeros(())
        assert torch.mean(x, 0, out=out) is out and out == 1 and out._version > 0
        assert torch.sum(x, [], out=x.new_zeros(0, dtype=torch.float64)).tolist() == 3


def test_scatters_in_c_keep_to_pytorchs_rules(torch, device):
    """truesum itself would broadcast these indices, and take these types."""
    x, keys = torch.ones(2, 3, device=device), torch.zeros(2, 3, dtype=torch.long, device=device)
    corners = [keys[:1], keys[:, :1], keys[:0]]
    want = [x.scatter_add(0, corner, x) for corner in corners]
    with truesum.torch.exact(strict=True):
        assert all(map(torch.equal, [x.scatter_add(0, corner, x) for corner in corners], want))
        for call in [
            lambda: x.scatter_add(0, keys[:, 0], x),
            lambda: x.scatter_add(0, keys.to(torch.int16), x),
            lambda: x.index_add(0, keys, x),
            lambda: x.index_add_(0, keys[:, 0], x.double()),
        ]:
            with pytest.raises((RuntimeError, IndexError)):
                call()
    assert x.eq(1).all()


@pytest.mark.parametrize("order", [1, 2])
def test_a_list_of_norms(torch, device, order):
    """More than one launch holds, among them some that it cannot take."""
    lengths = [0, 1, 300_001, 70_000, *range(2, 200)]
    arrays = [oracle.make("wide", n, "float32", n) for n in lengths]
    arrays += [oracle.make("normal", 5000, dtype) for dtype in ("float64", "float16") * 2]
    tensors = [torch.from_numpy(x).to(device) for x in arrays]
    arrays += [arrays[2][1:], arrays[3][::3], arrays[3].reshape(70, -1).T]
    tensors += [tensors[2][1:], tensors[3][::3], tensors[3].view(70, -1).T.requires_grad_()]
    wanted = [oracle.expected("norm", x, ord=order) for x in arrays]
    with truesum.torch.exact(strict=True), torch.autocast(device):  # which changes no type here
        for others in [], [torch.ones(3)]:  # which may be on another device
            norms = torch._foreach_norm(tensors + others, order)
            for got, want in zip(norms, wanted, strict=False):
                oracle.assert_same_bits(got.detach().cpu().numpy(), want)
            assert len({norm.untyped_storage().data_ptr() for norm in norms}) == len(norms)


def test_inductor_is_exact_while_it_is_on_and_only_then(torch, device):
    def scatter(x):
        return x.new_zeros(1).index_add(0, x.new_zeros(3, dtype=torch.long), x)

    compiled, x = torch.compile(scatter, fullgraph=True), torch.tensor(CANCELS)
    assert compiled(x).item() == 0  # which is now cached, on disk too
    with truesum.torch.exact(strict=True):
        assert compiled(x).item() == 3
        check_all(torch, device, lambda function: torch.compile(function, fullgraph=True))
    assert compiled(x).item() == 0


def test_compiled_spreads_and_norms_have_the_eager_bits(torch):
    def spreads(x):
        return x.var(0), x.std(), *torch.var_mean(x, 1), x.norm(dim=0), *torch._foreach_norm([x])

    x = torch.from_numpy(oracle.make("lognormal", 40_000, "float32").reshape(200, 200)) + 1e4
    with truesum.torch.exact(strict=True):
        assert all(map(torch.equal, torch.compile(spreads, fullgraph=True)(x), spreads(x)))


@pytest.mark.filterwarnings("ignore")
def test_it_can_be_thrown_inside_compiled_code(torch):
    @torch.compile
    def scatter(x):
        with truesum.torch.exact():
            return x.new_zeros(1).index_add(0, x.new_zeros(3, dtype=torch.long), x * 2)

    assert [scatter(torch.tensor(CANCELS)).item() for _ in range(2)] == [6, 6]
    assert not is_on(torch)


@pytest.mark.filterwarnings("ignore:.*jit.script")
def test_transforms_and_inference_mode(torch, device):
    x = torch.tensor([CANCELS, [1, 2, 6]], device=device)
    with truesum.torch.exact(strict=True):
        assert torch.vmap(torch.sum)(x).tolist() == [3, 9]
        assert torch.func.jvp(torch.sum, (x[1],), (x[0],))[1] == 3
        assert torch.func.grad(lambda b: (x[0] * (x[1] + b)).sum())(x[1, 0]) == 3
        with torch.inference_mode():
            check = threes(torch, x[0] * 1)
        assert [value.item() for value in check.values()] == [3] * len(check)


def test_it_nests_and_ends_with_an_error(torch):
    with pytest.raises(KeyError), truesum.torch.exact():
        with truesum.torch.exact():
            assert is_on(torch)
        assert is_on(torch)
        raise KeyError
    assert not is_on(torch)

    truesum.torch.enable()
    truesum.torch.enable()
    with truesum.torch.exact():
        pass
    assert is_on(torch)
    with truesum.torch.exact():
        truesum.torch.disable()
        assert not is_on(torch)
    assert not is_on(torch)


def test_blocks_overlap_across_threads(torch):
    entered, left, seen = threading.Event(), threading.Event(), []

    def other():
        seen.append(is_on(torch))
        with truesum.torch.exact():
            entered.set()
            left.wait()
            seen.append(is_on(torch))

    thread = threading.Thread(target=other)
    with truesum.torch.exact():
        thread.start()
        entered.wait()
    left.set()
    thread.join()
    assert (seen, is_on(torch)) == ([True, True], False)


def test_switching_off_restores_pytorchs_tables(torch):
    from torch._inductor import decomposition, lowering
    from torch.distributed.tensor import DTensor

    def tables():
        return (
            torch._C._dispatch_dump("aten::sum.dim_IntList"),
            torch.compiler.config.cache_key_tag,
            dict(decomposition.select_decomp_table()),
            dict(lowering.lowerings),
            {*lowering.fallbacks},
            {*lowering.needs_realized_inputs},
            {op for op in DTensor._op_dispatcher._custom_op_handlers if op.namespace == "aten"},
        )

    before = tables()
    with truesum.torch.exact():
        assert all(now != then for now, then in zip(tables(), before, strict=True))
    assert tables() == before


def test_what_cannot_be_exact_warns_once_or_raises(torch):
    x, target = torch.tensor([1.0, 2.0, 4.0]), torch.zeros(1, dtype=torch.complex64)
    keys = torch.zeros(3, dtype=torch.long)
    calls = {
        "linalg_vector_norm": lambda: x.norm(3),
        "var": lambda: x.var(correction=0.5),
        "std": lambda: (x * 1j).std(),
        "sum": lambda: x.to_sparse().sum(),
        "index_add": lambda: target.index_add_(0, keys, x * 1j, alpha=0),
    }
    for name, call in calls.items():
        want = call()
        with truesum.torch.exact(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert call() == call() == want
        assert [f"cannot make {name} exact" in str(w.message) for w in caught] == [True]
        with truesum.torch.exact(strict=True), pytest.raises(NotImplementedError, match=name):
            call()
    with truesum.torch.exact(strict=True), pytest.raises(NotImplementedError):
        target.index_add_(0, keys, x * 1j, alpha=2)
    assert target == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("strict", [False, True])
def test_a_bad_index_gets_pytorchs_error(torch, strict):
    ones, grid = torch.ones(1), torch.zeros(2, 2)
    with truesum.torch.exact(strict):
        with pytest.raises(IndexError, match="out of range"):
            torch.zeros(1).index_add_(0, torch.tensor([1]), ones)
        for row, column in [(0, 2), (1, -3), (2, 0), (-3, 1), (-(2**63), 0)]:
            with pytest.raises(IndexError, match="out of bounds"):
                grid.index_put_((torch.tensor([row]), torch.tensor([column])), ones, True)
    assert not grid.any()


def test_accumulating_through_any_index(torch, device):
    x = torch.arange(120.0, device=device).reshape(2, 3, 4, 5)
    rows, columns = torch.tensor([[1], [1], [-2]]), torch.tensor([2, 2, 0, -1])
    mask = x[0, :, :, 0] % 3 > 0
    layouts = [
        (rows,),
        (None, rows, columns),
        (rows, None, columns),
        (None, columns, None, rows),
        (None, mask),
        (rows[:1, 0], mask),
        (None, None, None, columns[:0]),
        (torch.tensor(1), None, columns.int()),
    ]

    def results():
        for indices in layouts:
            for target in (x, x.transpose(2, 3).contiguous().transpose(2, 3)):
                picked = torch.ops.aten.index(target, indices)
                for values in (picked, x[0, 0, 0, 1]):
                    yield torch.ops.aten.index_put(target, indices, values, True)

    want = list(results())
    with truesum.torch.exact(strict=True):
        assert all(map(torch.equal, results(), want))


def test_results_have_pytorchs_strides(torch):
    """Inductor checks them."""
    x, keys = torch.randn(5, 4, 3).permute(2, 0, 1), torch.zeros(2, 2, 2, dtype=torch.long)

    def strides():
        results = [x.sum(1), x.mean(0), x.var(1), x.norm(dim=1), x.cumsum(1), x.nansum(1)]
        results += [x.index_add(1, keys.new_zeros(5), x), x.scatter_add(1, keys, x)]
        results += [x.scatter_reduce(1, keys, x, "mean"), x.index_put((keys,), x[0], True)]
        return [result.stride() for result in results]

    want = strides()
    with truesum.torch.exact(strict=True):
        assert strides() == want


def test_a_transformer_trains_as_it_does_without(torch):
    def train():
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        model = torch.nn.Sequential(torch.nn.Embedding(9, 16, 0), layer, torch.nn.Linear(16, 9))
        tokens, optimizer = torch.randint(9, (4, 7)), torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(3):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(tokens).mT, tokens).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
        return list(model.parameters())

    want = train()
    with truesum.torch.exact(strict=True):
        torch.testing.assert_close(train(), want)
