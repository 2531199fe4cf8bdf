"""Trains a small network with DistributedDataParallel, and resumes from its checkpoint with any number of workers.

Start it with torchrun. It uses the GPUs if it sees any, and the CPU otherwise. It saves when it is told to stop.
"""

import argparse
import json
import os
import signal
import threading
import time
import urllib.request
from datetime import datetime, timezone
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.nn  # PyTorch would import it later, and its default arguments would then hold the group.
from torch import nn
from torch.distributed.elastic.multiprocessing.errors import record
from torch.nn.parallel import DistributedDataParallel

FEATURES = 8
BATCH_SIZE = 128  # Of all ranks together, so that the result does not depend on their number.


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


def loss_of_share(model: nn.Module, step: int, device: torch.device) -> torch.Tensor:
    """On this rank's share of the step's batch. Its mean over the ranks is the loss of the whole batch."""
    batch = torch.randn(BATCH_SIZE, FEATURES, generator=torch.Generator().manual_seed(step))
    inputs = batch[dist.get_rank() :: dist.get_world_size()].to(device)
    error = nn.functional.mse_loss(model(inputs), inputs.sin().sum(dim=1, keepdim=True), reduction="sum")
    return error * dist.get_world_size() / BATCH_SIZE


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
    """Over the batch of step 0, which training never uses."""
    with torch.no_grad():
        loss = loss_of_share(model, 0, device)
    dist.all_reduce(loss)
    return float(loss) / int(dist.get_world_size())


def holds_on_any_rank(condition: bool, device: torch.device) -> bool:
    ranks = torch.tensor(int(condition), device=device)
    dist.all_reduce(ranks)
    return bool(ranks)


def report_progress(step: int, steps: int, seconds_per_step: float) -> None:
    """As Kubeflow's update_trainjob_status() does. Training goes on if nobody listens."""
    if not (url := os.environ.get("KUBEFLOW_TRAINER_SERVER_URL")):
        return
    status = {
        "lastUpdatedTime": datetime.now(timezone.utc).isoformat(),
        "progressPercentage": 100 * step // steps,
        "estimatedRemainingSeconds": round((steps - step) * seconds_per_step),
        "metrics": [{"name": "step", "value": str(step)}],
    }
    try:
        token = Path(os.environ["KUBEFLOW_TRAINER_SERVER_TOKEN"]).read_text()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps({"trainerStatus": status}).encode(), headers)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=5).close()
    except OSError as error:
        print(f"progress was not reported: {error}", flush=True)


def train(arguments: argparse.Namespace, device: torch.device) -> None:
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(FEATURES, 64), nn.Tanh(), nn.Linear(64, 1)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    done = restore(arguments.checkpoint, network, optimizer)
    model = DistributedDataParallel(network)
    print(f"first loss {mean_loss(network, device)}", flush=True)

    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    began = time.monotonic()
    for step in range(done + 1, arguments.steps + 1):
        optimizer.zero_grad()
        loss_of_share(model, step, device).backward()
        optimizer.step()
        # The signal reaches the ranks at different times, and all must stop after the same step.
        stops = holds_on_any_rank(told_to_stop.is_set(), device)
        if (stops or step % arguments.save_every == 0 or step == arguments.steps) and dist.get_rank() == 0:
            save(arguments.checkpoint, step, network, optimizer)
            print(f"saved step {step}", flush=True)
            report_progress(step, arguments.steps, (time.monotonic() - began) / (step - done))
        if stops:
            os._exit(128 + signal.SIGTERM)  # An ordinary exit could wait for peers that have gone.

    print(f"final loss {mean_loss(network, device)}", flush=True)


@record  # torchrun then prints the traceback last, so that it reaches the job's status.
def main() -> None:
    train(parse_arguments(), join_peers())
    # Nothing may hold the group by now, not even the model. Freed any later, it can wait forever for Gloo's threads.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
