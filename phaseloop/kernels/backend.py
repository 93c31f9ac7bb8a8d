"""Which processor and which kernels run, and why."""

import shutil
from functools import cache
from importlib import import_module
from typing import Literal, get_args

import torch

from phaseloop.errors import DeviceError, InputError
from phaseloop.kernels.fft_sizes import LONGEST, is_fused_length
from phaseloop.kernels.hop import Size

Backend = Literal["auto", "fused", "torch"]


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else the GPU when PyTorch has one."""
    device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type != "cuda":
        return device
    if not torch.cuda.is_available():
        raise DeviceError(gpu_advice() or "There is no NVIDIA GPU here; use --device cpu.")
    current = torch.cuda.current_device()
    if device.index not in (None, current):  # Triton launches on the current device
        raise InputError(f"To use {device}, call torch.cuda.set_device({device.index}) first.")
    return torch.device("cuda", current)


@cache
def _importable(module: str) -> bool:
    try:
        import_module(module)
    except ImportError:
        return False
    return True


def load_triton_first() -> None:
    """Call it before OpenGL starts. Triton crashes if it is imported after Mesa's own LLVM, and
    PyTorch's optimisers import it, even on a CPU."""
    _importable("triton")


def runs_triton(device: torch.device) -> bool:
    return device.type == "cuda" and _importable("triton")


def runs_cuda(device: torch.device) -> bool:
    return device.type == "cuda" and _importable("cupy")


def use_fused(backend: Backend, device: torch.device, dtype: torch.dtype, grid: Size) -> bool:
    """Whether the fused kernels run. Asking for them by name where they cannot is an error."""
    if backend not in get_args(Backend):
        raise InputError(f"There is no backend {backend!r}; choose auto, fused or torch.")
    obstacle = None
    if not runs_cuda(device):
        obstacle = "they need an NVIDIA GPU and CuPy"
    elif dtype != torch.cfloat:
        obstacle = "they compute in float32"
    elif max(grid) > LONGEST:
        obstacle = f"a {grid[1]}x{grid[0]} grid is past their longest FFT, {LONGEST}"
    elif not all(map(is_fused_length, grid)):
        obstacle = f"their FFT does not do the size {grid[1]}x{grid[0]}"
    if obstacle and backend == "fused":
        raise DeviceError(f"The fused kernels cannot run: {obstacle}. Use the backend auto.")
    return not obstacle and backend != "torch"


def gpu_advice() -> str | None:
    """If an NVIDIA GPU is present but wholly or partly unused, why, and the remedy."""
    if not torch.cuda.is_available():
        if not shutil.which("nvidia-smi"):
            return None
        if torch.version.cuda is None:
            return (
                "An NVIDIA GPU is present but unused, because this PyTorch is a CPU build. "
                "Install a CUDA build; `python start.py demo` does so for a CUDA 12 or 13 driver."
            )
        return (
            f"An NVIDIA GPU is present but unused: PyTorch needs a driver for CUDA "
            f"{torch.version.cuda}. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, then update the "
            f"driver or install a PyTorch built for its CUDA version."
        )
    if not _importable("cupy"):
        major = (torch.version.cuda or "13").split(".")[0]
        return (
            "The GPU is running plain PyTorch, not the fused kernels, because CuPy is missing. "
            f"Run `pip install cupy-cuda{major}x`."
        )
    return None
