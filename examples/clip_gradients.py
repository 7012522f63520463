"""Gradient clipping with a norm that does not depend on how the gradients are split."""

import torch

import truesum


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layers = (torch.nn.Linear(64, 256), torch.nn.Tanh(), torch.nn.Linear(256, 1))
    model = torch.nn.Sequential(*layers).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    inputs = torch.randn(512, 64, device=device)
    targets = inputs.sum(1, keepdim=True)

    for step in range(5):
        optimizer.zero_grad()
        loss = truesum.mean((model(inputs) - targets) ** 2)
        loss.backward()

        # The same gradients as a sharded optimizer might hold them.
        shards = torch.cat([param.grad.flatten() for param in model.parameters()]).chunk(7)
        norm = truesum.torch.clip_grad_norm_(model.parameters(), max_norm=1.0)
        same = torch.equal(norm, truesum.torch.get_total_norm(shards))

        optimizer.step()
        print(f"step {step} loss {loss.item():.3f} norm {norm.item():.3f} same in shards {same}")


if __name__ == "__main__":
    main()
