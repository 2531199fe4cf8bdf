"""Prints numbered lines at a steady pace. In the first attempt, rank 1 crashes once the test says so."""

import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

from helpers.greeting import GREETING

dist.init_process_group("gloo")
attempt = os.environ["PET_RDZV_ID"].rsplit("-", 1)[1]
print(GREETING, sys.argv[1:], os.environ["RATE"], flush=True)
Path("written-beside-the-script").touch()
line = 0
while os.environ["RATE"] == "1" and attempt == "1":
    line += 1
    print(f"line {line}", file=sys.stderr if line % 3 == 0 else sys.stdout, flush=True)
    if dist.get_rank() == 1 and Path("/checkpoints/crash").exists():
        raise RuntimeError(f"crashed after {line} lines")
    time.sleep(0.01)
total = torch.ones(1)
dist.all_reduce(total)
print(f"attempt {attempt} counts {int(total)} ranks", flush=True)
dist.destroy_process_group()
