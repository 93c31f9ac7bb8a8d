"""Records GPU work once, so that it can be launched again in one call."""

from collections.abc import Callable

import torch


def capture(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """A CUDA graph of `work`, which must have run once already (to compile its kernels), must use
    only tensors that outlive the graph or that it makes itself, and must not wait for the GPU."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.device(device), torch.cuda.graph(graph, capture_error_mode="thread_local"):
        work()
    return graph.replay
