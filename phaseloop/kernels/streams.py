"""The GPU's queues of work, and graphs that record work once to launch it again in one call."""

from collections.abc import Callable

import torch


def capture(device: torch.device, *works: Callable[[], None]) -> Callable[[], None]:
    """A CUDA graph. Each work must have run once already (to compile its kernels), must use only
    tensors that outlive the graph or that it makes itself, and must not wait for the GPU.

    Several run side by side, so that one fills the multiprocessors that another leaves idle.
    """
    graph, branches = torch.cuda.CUDAGraph(), [torch.cuda.Stream(device) for _ in works[1:]]
    with torch.cuda.device(device), torch.cuda.graph(graph, capture_error_mode="thread_local"):
        trunk = torch.cuda.current_stream()
        for branch, work in zip(branches, works[1:], strict=True):
            branch.wait_stream(trunk)
            with torch.cuda.stream(branch):
                work()
        works[0]()
        for branch in branches:
            trunk.wait_stream(branch)
    return graph.replay


def side_stream(device: torch.device) -> torch.cuda.StreamContext:
    """A GPU stream of a thread's own, so that threads do not wait on each other's work."""
    return torch.cuda.stream(torch.cuda.Stream(device) if device.type == "cuda" else None)


def finish(device: torch.device) -> None:
    """Waits for this thread's GPU work."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()
