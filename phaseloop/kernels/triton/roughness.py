"""The Triton version of `kernels/roughness.py`: from complex fields to the map in one pass."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

from phaseloop.kernels.triton.measures import COLUMNS, ROWS, inside, neighbour, tiles

# The quick logarithm, which the interpreter lacks, is one instruction where the other is thirty.
_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


@triton.jit
def _logarithm(fields: tl.tensor, at: tl.tensor, floor: tl.tensor) -> tl.tensor:
    real, imaginary = tl.split(tl.load(fields + 2 * at[:, :, None] + tl.arange(0, 2)))
    lifted = tl.sqrt(real * real + imaginary * imaginary) + floor
    return tl.log2(lifted) if _INTERPRETED else libdevice.fast_log2f(lifted)


@triton.jit
def _opponents(
    fields: tl.tensor, at: tl.tensor, colour: tl.tensor, floor: tl.tensor, COLOURS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    red = _logarithm(fields, at, floor)
    green, blue = red, red
    if COLOURS == 3:
        green = _logarithm(fields + colour, at, floor)
        blue = _logarithm(fields + colour + colour, at, floor)
    return (red + green + blue) * (1 / 3), red - green, blue - green


@triton.jit
def _roughness(
    fields: tl.tensor, result: tl.tensor, height: tl.tensor, width: tl.tensor, colour: tl.tensor,
    grey: tl.tensor, floor: tl.tensor, COLOURS: tl.constexpr, ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    offset = tl.program_id(2).to(tl.int64) * height * width
    plane, at = fields + 2 * offset, neighbour(height, width, 0, 0, ROWS, COLUMNS)
    brightness, reds, blues = _opponents(plane, at, colour, floor, COLOURS)
    total = tl.zeros_like(brightness)
    for y in tl.static_range(-1, 2):
        for x in tl.static_range(-1, 2):
            if x * x + y * y > 0:
                beside = neighbour(height, width, y, x, ROWS, COLUMNS)
                a, b, c = _opponents(plane, beside, colour, floor, COLOURS)
                total += grey * tl.abs(a - brightness) + tl.abs(b - reds) + tl.abs(c - blues)
    natural = total * 0.6931471805599453
    tl.store(result + offset + at, natural, inside(height, width, ROWS, COLUMNS))


def roughness_map(fields: Tensor, grey: float, floor: float) -> Tensor:
    parts = torch.view_as_real(fields)
    result = parts.new_empty(fields.shape[1:])
    _roughness[tiles(result)](
        parts, result, *result.shape[1:], parts.stride(0), float(grey), floor, len(fields), ROWS,
        COLUMNS, num_warps=8,
    )  # fmt: skip
    return result
