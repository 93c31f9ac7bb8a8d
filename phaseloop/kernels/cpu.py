"""Settings of the C and OpenMP runtimes that a CPU's speed depends on. Only Linux has them."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch


@cache
def keep_freed_memory() -> None:
    """glibc gives each FFT's result back to the system, and the page faults to get it again can
    take longer than the iteration. This has the process keep about 1 GB of freed memory."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        for megabytes in 32, 256:  # an older glibc refuses the second, which a 4K grid needs
            ctypes.CDLL(None).mallopt(mmap_threshold, megabytes * 2**20)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a thread that runs beside the solver. Each that calls PyTorch keeps a team of helpers,
    and once they outnumber the cores they all sleep between operations, which halves a small
    solve's speed. This sends the thread's own team away."""
    process = ctypes.CDLL(None) if platform.system() == "Linux" else None
    if not (process and hasattr(process, "omp_pause_resource_all")):
        yield
        return
    before = torch.get_num_threads()
    process.omp_set_num_threads(1)
    process.omp_pause_resource_all(1)
    try:
        yield
    finally:
        process.omp_set_num_threads(before)
