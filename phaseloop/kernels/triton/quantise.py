"""The Triton version of `kernels/quantise.py`: one 32-bit store a pixel."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_BLOCK = 512


@triton.jit
def _level(
    phase: tl.tensor, tables: tl.tensor, offsets: tl.tensor, source: tl.tensor, at: tl.tensor,
    inside: tl.tensor, start: tl.tensor, table: tl.constexpr, SLICES: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    turns = tl.load(phase + start + source, inside, 0.0) * 0.15915494309189535
    if offsets is not None:
        turns += tl.load(offsets + start + at, inside, 0.0)
    index = tl.floor(turns * SLICES).to(tl.int32) & (SLICES - 1)
    return tl.load(tables + table * SLICES + index).to(tl.int32)


@triton.jit
def _quantise(
    phase: tl.tensor, tables: tl.tensor, offsets: tl.tensor, frame: tl.tensor,
    height: tl.tensor, width: tl.tensor, FLIP_Y: tl.constexpr, FLIP_X: tl.constexpr,
    RED: tl.constexpr, GREEN: tl.constexpr, BLUE: tl.constexpr,
    SLICES: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    y, x = tl.program_id(1), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    source = (height - 1 - y if FLIP_Y else y) * width + (width - 1 - x if FLIP_X else x)
    at, inside, area = y * width + x, x < width, height * width
    red = _level(phase, tables, offsets, source, at, inside, RED * area, RED, SLICES)
    green = _level(phase, tables, offsets, source, at, inside, GREEN * area, GREEN, SLICES)
    blue = _level(phase, tables, offsets, source, at, inside, BLUE * area, BLUE, SLICES)
    tl.store(frame + at, red | (green << 8) | (blue << 16) | -0x1000000, inside)


def quantise_and_pack(
    phase: Tensor,
    tables: Tensor,
    offsets: Tensor | None,
    flips: tuple[bool, bool],
    sources: tuple[int, int, int],
    frame: Tensor,
) -> None:
    _, height, width = phase.shape
    _quantise[triton.cdiv(width, _BLOCK), height](
        phase, tables, offsets, frame.view(torch.int32), height, width,
        *flips, *sources, tables.shape[1], _BLOCK,
    )  # fmt: skip
