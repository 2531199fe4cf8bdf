"""Rank 0 prints where each MPI rank runs, and a sum to which each has added."""

import socket

from mpi4py import MPI

world = MPI.COMM_WORLD
hosts = world.gather(socket.gethostname())
total = world.allreduce(world.rank + 1)
if world.rank == 0:
    print(f"{' '.join(hosts)} sum to {total}")
