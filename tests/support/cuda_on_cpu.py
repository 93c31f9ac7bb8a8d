"""Compiles CUDA source for the CPU, and launches it under the checks of `cuda_on_cpu.cpp`."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch

from phaseloop.kernels.fft_sizes import SMALLEST_SHARED_BYTES

_HERE = Path(__file__)
_FOLDER = tempfile.TemporaryDirectory()
_COMPILER = "g++", "-std=c++20", "-fPIC", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE"
_REPORTING = "-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"


def kernel_names(source):
    return re.findall(r"^\w+_KERNEL (\w+)\(", source, re.M)


@cache
def _runtime():
    file = f"{_FOLDER.name}/runtime.so"
    options = "-O2", "-shared", "-Wl,-Bsymbolic", "-o", file
    subprocess.run([*_COMPILER, _HERE.with_suffix(".cpp"), *options], check=True)
    runtime = ctypes.CDLL(file)
    runtime.launch.restype = ctypes.c_char_p
    return runtime


@cache
def build(source, device=None):
    """Stands in for `program.load`."""
    runtime, stem = _runtime(), f"{_FOLDER.name}/{hash(source)}"
    text = source + "".join(f"EXPORT({name})\n" for name in kernel_names(source))
    options = "-O1", "-fno-gnu-unique", "-include", _HERE.with_suffix(".h"), "-o", f"{stem}.o"
    compiling = [*_COMPILER, *_REPORTING, *options, "-c", "-x", "c++", "-"]
    subprocess.run(compiling, input=text, text=True, check=True)
    linking = "-shared", "-Wl,-Bsymbolic", f"{stem}.o", runtime._name, "-o", f"{stem}.so"
    subprocess.run(["g++", *linking], check=True)
    library = ctypes.CDLL(f"{stem}.so")

    def launch(name, blocks, threads, shared, arguments):
        tensors = [a for a in arguments if torch.is_tensor(a)]
        assert shared <= SMALLEST_SHARED_BYTES and all(t.is_contiguous() for t in tensors)
        cells = [np.array(a.data_ptr() if torch.is_tensor(a) else a) for a in arguments]
        pointers = (ctypes.c_void_p * 64)(*(cell.ctypes.data for cell in cells))
        memory = [(t.data_ptr(), t.nbytes, min(4, t.element_size()), 0) for t in tensors]
        regions = np.array([(0, shared, 4, 0), *memory, (0, 0, 0, 0)], np.uint64)
        kernel = getattr(library, f"call_{name}")
        fault = runtime.launch(kernel, pointers, regions.ctypes, *blocks, threads)
        assert not fault, f"{name}: {fault.decode()}"

    return launch
