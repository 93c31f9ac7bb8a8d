"""The processes that train together: those that `torchrun` started, or just this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from phaseloop.kernels.backend import choose_device

T = TypeVar("T")


@contextmanager
def joined(name: str | torch.device | None) -> Iterator[torch.device]:
    """Gives this process's device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or dist.is_initialized():
        yield choose_device(name)
        return
    if gpu := choose_device(name).type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if gpu and dist.is_nccl_available() else "gloo")
    try:
        yield choose_device(name)
    finally:
        dist.destroy_process_group()


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    """Process 0 alone writes files."""
    return dist.get_rank() if dist.is_initialized() else 0


def summed(values: Tensor) -> Tensor:
    if size() > 1:
        dist.all_reduce(values)
    return values


def leaders(value: T) -> T:
    """Process 0's value, in every process."""
    values = [value]
    if size() > 1:
        dist.broadcast_object_list(values)
    return values[0]
