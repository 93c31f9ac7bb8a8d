"""Puts the pretend GPU behind `torch.cuda`, CuPy's place in phaseloop, and Triton."""

import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from triton.runtime.interpreter import InterpretedFunction

from phaseloop.kernels import backend
from phaseloop.kernels.cuda import program
from phaseloop.kernels.fft_sizes import SMALLEST_SHARED_BYTES
from tests.support.cuda_on_cpu import build
from tests.support.pretend_gpu import graphs, streams
from tests.support.pretend_gpu.tensors import EveryOperation, launch
from tests.support.triton_on_cpu import check_triton

_CARD = SimpleNamespace(name="a pretend GPU", shared_memory_per_block_optin=SMALLEST_SHARED_BYTES)
_TORCH_CUDA = {
    "_lazy_init": lambda: None,
    "is_available": lambda: True,
    "is_bf16_supported": lambda **_: True,
    "device_count": lambda: 1,
    "current_device": lambda: 0,
    "set_device": lambda device: None,
    "device": lambda device: nullcontext(),
    "get_device_properties": lambda device=None: _CARD,
    "get_device_name": lambda device=None: _CARD.name,
    "Stream": streams.Stream,
    "stream": streams.StreamContext,
    "current_stream": streams.current,
    "synchronize": streams.synchronize,
    "CUDAGraph": graphs.Graph,
    "graph": graphs.capture,
    "is_current_stream_capturing": lambda: bool(graphs.capturing()),
}


def install():
    vars(torch.cuda).update(_TORCH_CUDA)
    check_triton(pytest.MonkeyPatch())
    torch.__future__.set_overwrite_module_params_on_conversion(True)  # keeps their class
    torch.nn.Module.compile = lambda module: None  # that would be for NVIDIA's own tools
    program.load, importable = _load, backend._importable
    backend._importable = lambda module: module == "cupy" or importable(module)
    interpret, bootstrap = InterpretedFunction.run, threading.Thread._bootstrap_inner

    def run(kernel, *arguments, **options):
        launch(kernel.__name__, lambda *hosts: interpret(kernel, *hosts, **options), arguments)

    def in_each_thread(thread):
        _enter()
        bootstrap(thread)

    InterpretedFunction.run, threading.Thread._bootstrap_inner = run, in_each_thread
    _enter()


def _enter():
    torch._C._set_only_lift_cpu_tensors(True)  # so that `torch.tensor` shows its copy
    torch.autograd.set_multithreading_enabled(False)
    torch._C._push_on_torch_dispatch_stack(EveryOperation())


def _load(source, device):
    emulated = build(source)

    def run(name, blocks, threads, shared, arguments):
        launch(name, lambda *hosts: emulated(name, blocks, threads, shared, hosts), arguments)

    return run
