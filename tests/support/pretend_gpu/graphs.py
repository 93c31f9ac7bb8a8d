"""CUDA graphs: capture records work and leaves memory as it was; replay repeats only that work."""

import threading
import weakref
from contextlib import contextmanager

import torch
from torch.utils._mode_utils import no_dispatch

from tests.support.pretend_gpu import streams

lock = threading.RLock()  # the emulators run one kernel at a time
_thread = threading.local()


def capturing():
    return getattr(_thread, "graph", None)


def wait_for_gpu(why):
    if capturing():
        raise RuntimeError(f"{why} waits for the GPU, which a graph cannot record")
    streams.current().synchronize()


class Graph:
    def __init__(self):
        self._work, self._uses, self._streams = [], set(), set()
        self._own, self._before = weakref.WeakSet(), weakref.WeakKeyDictionary()
        self._undo = []

    def borrow(self, tensors):
        """Call it before work that may change these."""
        for tensor in tensors:
            if tensor.allocation not in self._own and tensor.allocation not in self._before:
                memory = tensor.host.untyped_storage()
                self._before[tensor.allocation] = True
                self._undo.append((memory, memory.clone()))

    def record(self, work, uses, made=()):
        self._work.append(work)
        self._streams.add(streams.current())
        for tensor in made:
            self._own.add(tensor.allocation)
            memory = tensor.host.untyped_storage()
            self._undo.append((memory, memory.clone().fill_(255)))  # NaN, until a replay
        for tensor, writes in uses:
            if tensor.allocation not in self._own:
                self._uses.add((weakref.ref(tensor.allocation), *tensor.span, writes))

    def replay(self):
        with lock, no_dispatch(), torch.no_grad(), torch.autocast("cpu", enabled=False):
            for allocation, *use in self._uses:
                assert allocation(), "a graph uses memory that has been freed"
                allocation().use(*use)
            for work in self._work:
                work()


@contextmanager
def capture(graph, stream=None, capture_error_mode=None):
    streams.synchronize()
    with lock, streams.StreamContext(trunk := stream or streams.Stream()):
        _thread.graph = graph
        try:
            yield
        finally:
            _thread.graph = None
        assert all(trunk.follows(s, s.after[s]) for s in graph._streams), "a branch is not joined"
        trunk.synchronize()
        with no_dispatch():
            for memory, before in graph._undo:
                memory.copy_(before)
