"""Runs the CUDA and Triton kernels on a CPU, through the product's own launching code."""

from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
import torch

from phaseloop.kernels import backend, stages
from phaseloop.kernels.cuda import program
from phaseloop.kernels.fft_sizes import SMALLEST_SHARED_BYTES
from tests.support.cuda_on_cpu import build
from tests.support.triton_on_cpu import check_triton


def emulate_cuda(monkeypatch, load=build):
    monkeypatch.setattr(backend, "runs_cuda", lambda device: True)
    monkeypatch.setattr(program, "shared_limit", lambda device: SMALLEST_SHARED_BYTES)
    monkeypatch.setattr(program, "load", load)
    stages.kept_propagation.cache_clear()


def use_triton(monkeypatch, on):
    """Sends every tensor, whatever its device, to the Triton versions or to their twins."""
    for file in Path(backend.__file__).with_name("triton").glob("[a-z]*.py"):
        module = import_module(f"phaseloop.kernels.{file.stem}")
        monkeypatch.setattr(module, "runs_triton", lambda device: on)


@contextmanager
def on_gpu():
    yield torch.device("cuda", 0)


@contextmanager
def on_cpu():
    with pytest.MonkeyPatch.context() as patch:
        emulate_cuda(patch)
        use_triton(patch, True)
        check_triton(patch)
        torch.use_deterministic_algorithms(True)  # fills new memory with NaN, so stale reads show
        try:
            yield torch.device("cpu")
        finally:
            torch.use_deterministic_algorithms(False)
            stages.kept_propagation.cache_clear()
