"""Phase to grey levels, packed as the display takes them."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton


def quantise(
    phase: Tensor,  # (wavelengths, rows, columns), radians
    tables: Tensor,  # (wavelengths, a power of two) uint8: the level for each slice of a turn
    offsets: Tensor | None,  # like phase, in turns and in the panel's orientation
    flips: tuple[bool, bool],  # of rows, of columns
    sources: tuple[int, int, int],  # the wavelength that red, green and blue each carry
    frame: Tensor,  # the result: (rows, columns, 4) uint8 RGBA
) -> None:
    if runs_triton(phase.device):
        from phaseloop.kernels.triton.quantise import quantise_and_pack

        quantise_and_pack(phase.contiguous(), tables, offsets, flips, sources, frame)
        return
    turns = phase.flip([axis + 1 for axis in (0, 1) if flips[axis]]) * (0.5 / math.pi)
    if offsets is not None:
        turns += offsets
    slices = tables.shape[1]
    index = turns.mul_(slices).floor_().int() & (slices - 1)
    levels = [table.index_select(0, i.flatten()) for table, i in zip(tables, index, strict=True)]
    pack(torch.stack(levels).view(phase.shape), sources, frame)


def pack(levels: Tensor, sources: tuple[int, int, int], frame: Tensor) -> None:
    """(wavelengths, rows, columns) uint8 -> `frame`."""
    for channel, source in enumerate(sources):
        frame[..., channel] = levels[source]
    frame[..., 3] = 255
