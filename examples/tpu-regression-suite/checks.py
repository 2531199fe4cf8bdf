"""Runs one regression test on every chip of a TPU slice. Start it once in each worker."""

import argparse

import torch
import torch_xla
import torch_xla.core.xla_model as xm
import torch_xla.runtime as xr


def check_matmul() -> None:
    left, right = torch.rand(256, 256), torch.rand(256, 256)
    product = left.to(torch_xla.device()) @ right.to(torch_xla.device())
    # A TPU multiplies in bfloat16.
    torch.testing.assert_close(product.cpu(), left @ right, rtol=0.02, atol=0)


def check_all_reduce() -> None:
    own = torch.tensor([xr.global_ordinal() + 1.0], device=torch_xla.device())
    chips = xr.world_size()
    torch.testing.assert_close(xm.all_reduce(xm.REDUCE_SUM, own).cpu(), torch.tensor([chips * (chips + 1) / 2]))


def check_training() -> None:
    device = torch_xla.device()
    # The same weights on every chip, and different data.
    torch.manual_seed(0)
    model = torch.nn.Linear(8, 1).to(device)
    torch.manual_seed(xr.global_ordinal() + 1)
    inputs = torch.randn(64, 8).to(device)
    targets = inputs.sum(dim=1, keepdim=True)

    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(50):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), targets).backward()
        xm.optimizer_step(optimizer, barrier=True)
    torch.testing.assert_close(model.weight.detach().cpu(), torch.ones(1, 8), rtol=0, atol=0.05)


CHECKS = {"matmul": check_matmul, "all-reduce": check_all_reduce, "training": check_training}


def run_on_chip(_index: int, name: str) -> None:
    CHECKS[name]()
    print(f"{name} passed on chip {xr.global_ordinal()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    torch_xla.launch(run_on_chip, args=(parser.parse_args().check,))
