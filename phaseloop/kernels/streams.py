"""The GPU's queues of work, and graphs that record work once to launch it again in one call."""

from collections.abc import Callable, Iterable
from inspect import ismethod

import torch

Work = Callable[[], object]


class Graph:
    """Call it to repeat the work. That must have run once already (to compile its kernels), must
    use only tensors that it holds or makes itself, and must not wait for the GPU."""

    def __init__(self, device: torch.device, work: Work) -> None:
        # A graph holds only addresses, so the work is kept. A method's object keeps the graph
        # instead: in a cycle, both would hold their memory until garbage is collected.
        self._work, self._graph = None if ismethod(work) else work, torch.cuda.CUDAGraph()
        stream = _recording_stream(device)
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            work()

    def __call__(self) -> None:
        self._graph.replay()


def side_by_side(device: torch.device, works: Iterable[Work]) -> None:
    """In a graph each is a branch, and fills the multiprocessors that the others leave idle.
    Elsewhere they run in turn, and so share their scratch memory."""
    if device.type != "cuda" or not torch.cuda.is_current_stream_capturing():
        for work in works:
            work()
        return
    trunk, branches = torch.cuda.current_stream(), []
    for work in works:
        branches.append(branch := _recording_stream(device))
        branch.wait_stream(trunk)
        with torch.cuda.stream(branch):
            work()
    for branch in branches:
        trunk.wait_stream(branch)


def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """PyTorch deals streams out of a small pool for each priority. One of the usual priority may
    be another thread's too, whose work would be recorded."""
    return torch.cuda.Stream(device, priority=-1)


def side_stream(device: torch.device) -> torch.cuda.StreamContext:
    """A GPU stream of a thread's own, so that threads do not wait on each other's work."""
    return torch.cuda.stream(torch.cuda.Stream(device) if device.type == "cuda" else None)


def finish(device: torch.device) -> None:
    """Waits for this thread's GPU work."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()
