"""Runs the CUDA and Triton kernels on a CPU, through the product's own launching code."""

import ctypes
import re
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch

from phaseloop.kernels import backend, stages
from phaseloop.kernels.cuda import program
from phaseloop.kernels.fft_sizes import SMALLEST_SHARED_BYTES


def kernel_names(source):
    return re.findall(
        r"^\w+_KERNEL (\w+)\(",
        source,
        re.M,
    )


@cache
def build(source, device=None):
    """Stands in for `program.load`."""
    exports = "".join(f"EXPORT({name})\n" for name in kernel_names(source))
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", "-std=c++20", "-O1", "-shared", "-fPIC", "-fno-strict-aliasing"]
        command += [
            "-fno-gnu-unique",
            "-Wl,-Bsymbolic",
            "-include",
            Path(__file__).with_name("cuda_on_cpu.h"),
        ]
        command += ["-x", "c++", "-", "-o", f"{folder}/kernels.so"]
        subprocess.run(command, input=source + exports, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/kernels.so")

    def launch(name, blocks, threads, shared, arguments):
        assert shared <= SMALLEST_SHARED_BYTES
        assert all(a.is_contiguous() for a in arguments if torch.is_tensor(a))
        cells = [np.array(a.data_ptr() if torch.is_tensor(a) else a) for a in arguments]
        pointers = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        shape = (ctypes.c_uint * 5)(*blocks, threads, shared, len(cells))
        assert getattr(library, f"run_{name}")(shape, pointers) == 0

    return launch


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
        torch.use_deterministic_algorithms(True)  # fills new memory with NaN, so stale reads show
        try:
            yield torch.device("cpu")
        finally:
            torch.use_deterministic_algorithms(False)
            stages.kept_propagation.cache_clear()
