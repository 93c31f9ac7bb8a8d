"""Runs the CUDA and Triton kernels on a CPU, through the product's own launching code."""

import ctypes
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch

from phaseloop.kernels import backend, stages
from phaseloop.kernels.cuda import program
from phaseloop.kernels.fft_sizes import SMALLEST_SHARED_BYTES


def kernel_names(source):
    return re.findall(
        r"^(?:ROW_KERNEL |COLUMN_KERNEL |__launch_bounds__.* )?(\w+)\((?:const )?float2\*",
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


def emulate_triton(monkeypatch):
    """Sends CPU tensors to the Triton versions."""
    for name in "layers", "planes", "quantise", "resize", "schedule":
        __import__(module := f"phaseloop.kernels.{name}")
        monkeypatch.setattr(sys.modules[module], "runs_triton", lambda device: True)
