"""Trains a small network with DistributedDataParallel, and resumes from its checkpoint after a restart.

Start it with torchrun. It uses the GPUs if it sees any, and the CPU otherwise.
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.nn  # PyTorch would import it later, and its default arguments would then hold the group.
from torch import nn
from torch.distributed.elastic.multiprocessing.errors import record
from torch.nn.parallel import DistributedDataParallel

FEATURES = 8
BATCH_SIZE = 64


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True, help="a file that every worker can read")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--save-every", type=int, default=10, metavar="STEPS")
    return parser.parse_args()


def join_peers() -> torch.device:
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl")
    return device


def make_batch(step: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The data depends only on the step and the rank, so a resumed run sees what an undisturbed one would."""
    generator = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.randn(BATCH_SIZE, FEATURES, generator=generator)
    return inputs.to(device), inputs.sin().sum(dim=1, keepdim=True).to(device)


def save(path: Path, step: int, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    """A worker that dies while it writes leaves the previous checkpoint whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    torch.save({"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, partial)
    partial.replace(path)


def restore(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of steps already done."""
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    print(f"resumed from step {state['step']}", flush=True)
    return int(state["step"])


def mean_loss(model: nn.Module, device: torch.device) -> float:
    """Over every rank's batch of step 0, which training never uses."""
    inputs, targets = make_batch(0, device)
    with torch.no_grad():
        loss = nn.functional.mse_loss(model(inputs), targets)
    dist.all_reduce(loss)
    return float(loss) / int(dist.get_world_size())


def train(arguments: argparse.Namespace, device: torch.device) -> None:
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(FEATURES, 64), nn.Tanh(), nn.Linear(64, 1)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    done = restore(arguments.checkpoint, network, optimizer)
    model = DistributedDataParallel(network)
    print(f"first loss {mean_loss(network, device)}", flush=True)

    for step in range(done + 1, arguments.steps + 1):
        inputs, targets = make_batch(step, device)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()
        if step % arguments.save_every == 0 and dist.get_rank() == 0:
            save(arguments.checkpoint, step, network, optimizer)
            print(f"saved step {step}", flush=True)

    print(f"final loss {mean_loss(network, device)}", flush=True)


@record  # torchrun then prints the traceback last, so that it reaches the job's status.
def main() -> None:
    train(parse_arguments(), join_peers())
    # Nothing may hold the group by now, not even the model. Freed any later, it can wait forever for Gloo's threads.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
