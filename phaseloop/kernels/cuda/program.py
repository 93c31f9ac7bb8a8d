"""Compiles the CUDA source for one set of sizes, and launches its kernels through CuPy."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from importlib import resources
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phaseloop.kernels.fft_sizes import radices
from phaseloop.kernels.hop import Hop

OPTIONS = ("-std=c++17", "--use_fast_math")
_HEADERS = ("complex.cuh", "fft.cuh", "transfer.cuh", "passes.cuh")

Argument = Tensor | np.generic
Launch = Callable[[str, tuple[int, int], int, int, Sequence[Argument]], None]


class Program:
    """Some source files, with the hop's sizes, and any further constants, compiled in."""

    def __init__(
        self, files: Sequence[str], hop: Hop, device: torch.device, **constants: float
    ) -> None:
        column_fft, row_fft = map(radices, hop.grid)
        self.column_fft, self._row_fft = column_fft, row_fft
        self._lines = column_fft.lines_per_block(shared_limit(device))
        self._band = hop.band
        constants |= {
            "H": hop.shape[0], "W": hop.shape[1], "RH": hop.region[0], "RW": hop.region[1],
            "RY": column_fft.outer, "MY": column_fft.middle,
            "RX": row_fft.outer, "MX": row_fft.middle,
            "COLS": self._lines, "BAND": hop.band, "SPLIT": int(hop.travel is not None),
        }  # fmt: skip
        self.launch = load(source(constants, *_HEADERS, *files), device)

    def rows(self, kernel: str, blocks: tuple[int, int], *arguments: Argument) -> None:
        """One block a row."""
        fft = self._row_fft
        self.launch(kernel, blocks, fft.threads, fft.shared_bytes, arguments)

    def columns(self, kernel: str, *arguments: Argument) -> None:
        """One block for every few columns of the band."""
        fft, lines = self.column_fft, self._lines
        blocks = self._band // lines, 1
        self.launch(kernel, blocks, fft.threads * lines, fft.shared_bytes * lines, arguments)


def source(constants: Mapping[str, float], *files: str) -> str:
    """The files are joined, not included, so that CuPy's disk cache sees a change in any."""
    lines = [f"constexpr {type(v).__name__} {name} = {v};\n" for name, v in constants.items()]
    folder = resources.files(__package__)
    return "".join([*lines, *(folder.joinpath(name).read_text("utf-8") for name in files)])


def shared_limit(device: torch.device) -> int:
    properties: Any = torch.cuda.get_device_properties(device)
    return int(properties.shared_memory_per_block_optin)


@lru_cache(maxsize=32)
def load(source: str, device: torch.device) -> Launch:
    import cupy

    module = cupy.RawModule(code=source, options=OPTIONS)
    kernels = {}

    def launch(
        name: str, blocks: tuple[int, int], threads: int, shared: int, arguments: Sequence[Argument]
    ) -> None:
        values = [np.uint64(a.data_ptr()) if isinstance(a, Tensor) else a for a in arguments]
        with cupy.cuda.Device(device.index):
            if name not in kernels:
                kernels[name] = module.get_function(name)
                kernels[name].max_dynamic_shared_size_bytes = shared
            stream = torch.cuda.current_stream(device)
            if hasattr(cupy.cuda.Stream, "from_external"):
                borrowed = cupy.cuda.Stream.from_external(stream)
            else:  # CuPy 13, the last for NumPy 1.26
                borrowed = cupy.cuda.ExternalStream(stream.cuda_stream)
            with borrowed:
                kernels[name](blocks, (threads,), values, shared_mem=shared)

    return launch
