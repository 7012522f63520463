"""What truesum.torch.exact() costs a training step, and whether the step then repeats its bits.

Runs on a GPU if there is one. A CPU adds in one order, so its second run reverses the edges.
"""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

import truesum

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ROUNDS, STEPS = 21 if DEVICE == "cuda" else 7, 5
# A GPU's host takes several short steps to settle after a change of mode, which a run makes once.
WARM_UP_STEPS = 10 if DEVICE == "cuda" else 1

# A model, and its loss on fixed data.
Problem = tuple[nn.Module, Callable[[], Tensor]]


def transformer(run: int, length: int = 128) -> Problem:
    words, width = 8000, 256
    layers = [
        nn.TransformerEncoderLayer(width, 4, 4 * width, 0, batch_first=True) for _ in range(4)
    ]
    model = nn.Sequential(nn.Embedding(words, width), *layers, nn.Linear(width, words)).to(DEVICE)
    tokens = torch.randint(words, (32 if DEVICE == "cuda" else 4, length), device=DEVICE)
    return model, lambda: nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())


def longer_transformer(run: int) -> Problem:
    """It keeps a GPU busy, where the short one waits for Python."""
    return transformer(run, 512)


def graph_network(run: int) -> Problem:
    nodes, width = 100_000 if DEVICE == "cuda" else 10_000, 64
    model = nn.ModuleList(nn.Linear(width, width) for _ in range(3)).to(DEVICE)
    inputs, wanted = torch.randn(2, nodes, width, device=DEVICE)
    edges = torch.randint(nodes, (2, 10 * nodes), device=DEVICE)
    sources, targets = edges.flip(1) if run and DEVICE == "cpu" else edges

    def loss() -> Tensor:
        features = inputs
        for layer in model:
            received = torch.zeros_like(features).index_add(0, targets, features[sources])
            features = layer(features + received / 10).tanh()
        return nn.functional.mse_loss(features, wanted)

    return model, loss


class Training:
    def __init__(self, problem: Callable[[int], Problem], run: int = 0) -> None:
        torch.manual_seed(0)
        self._model, self._loss = problem(run)
        self._optimizer = torch.optim.SGD(self._model.parameters(), 0.1)

    def time_steps(self) -> float:
        """The seconds for a step, once warm."""
        times = []
        for _ in range(WARM_UP_STEPS + STEPS):
            began = time.perf_counter()
            self._optimizer.zero_grad()
            self._loss().backward()
            norm = nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
            self._optimizer.step()
            norm.item()  # waits for the GPU
            times.append(time.perf_counter() - began)
        return statistics.median(times[WARM_UP_STEPS:])

    def weights_after_steps(self) -> Tensor:
        self.time_steps()
        return nn.utils.parameters_to_vector(self._model.parameters())


@contextlib.contextmanager
def deterministic() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def main() -> None:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # the deterministic mode needs it
    modes: dict[str, Any] = {
        "default": contextlib.nullcontext,
        "deterministic": deterministic,
        "exact": lambda: truesum.torch.exact(strict=True),
    }
    for problem in (transformer, longer_transformer, graph_network):
        # A host's speed drifts, so each time is compared with the default's in its own round.
        training = Training(problem)
        times: dict[str, list[float]] = {name: [] for name in modes}
        for _ in range(ROUNDS):
            for name, mode in modes.items():
                with mode():
                    times[name].append(training.time_steps())
        for name, mode in modes.items():
            ratios = [a / b for a, b in zip(times[name], times["default"], strict=True)]
            low, middle, high = statistics.quantiles(ratios)
            with mode():
                first, second = (Training(problem, run).weights_after_steps() for run in (0, 1))
            print(
                f"{problem.__name__} on {DEVICE}, {name}: "
                f"{1e3 * statistics.median(times[name]):.1f} ms, "
                f"{middle:.3f} of the default (quartiles {low:.3f} and {high:.3f}); "
                f"{int((first != second).sum())} of {len(first)} weights differ in two runs"
            )


if __name__ == "__main__":
    main()
