"""usage: gate.py SCRIPT [ARGUMENT...]

Runs a training script unchanged, but holds it at the 25th optimizer step of this process until the test opens the gate
or the script is told to stop. SIGUSR1 raises an exception there. A script whose process group outlives its destruction
fails: left alone, it would hang at its exit, but only rarely.
"""

import itertools
import os
import runpy
import signal
import sys
import time
import weakref
from pathlib import Path

import torch.distributed as dist
from torch.optim.optimizer import register_optimizer_step_post_hook

GATE = Path("/checkpoints/open")
HELD_STEP = 25
steps = itertools.count(1)
destroy_process_group = dist.destroy_process_group


def hold(*_: object) -> None:
    if next(steps) != HELD_STEP:
        return
    signals: list[int] = []
    own_handler = signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    print("held at the gate", flush=True)
    while not GATE.exists() and not signals:
        if heartbeat := os.environ.get("SHUNTER_HEARTBEAT_FILE"):
            Path(heartbeat).touch()
        time.sleep(0.1)
    signal.signal(signal.SIGTERM, own_handler)
    if signals:
        signal.raise_signal(signal.SIGTERM)


def crash(*_: object) -> None:
    raise RuntimeError("the test broke this worker")


def destroy_and_expect_freed() -> None:
    group = weakref.ref(dist.group.WORLD)
    destroy_process_group()
    if group() is not None:
        raise RuntimeError("something still holds the process group")


dist.destroy_process_group = destroy_and_expect_freed
signal.signal(signal.SIGUSR1, crash)
register_optimizer_step_post_hook(hold)
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
