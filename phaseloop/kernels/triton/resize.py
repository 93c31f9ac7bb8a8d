"""The Triton version of `kernels/resize.py`."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from phaseloop.kernels.hop import Size

_BLOCK = 256


@triton.jit
def _resize(
    picture: tl.tensor, amplitude: tl.tensor, rows: tl.tensor, columns: tl.tensor,
    row_stride: tl.tensor, column_stride: tl.tensor, channel_stride: tl.tensor,
    height: tl.tensor, width: tl.tensor, scale_y: tl.tensor, scale_x: tl.tensor,
    WHITE: tl.constexpr, LINEAR: tl.constexpr, TAPS_Y: tl.constexpr, TAPS_X: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    channel, y = tl.program_id(0), tl.program_id(2)
    x = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    centre_y, centre_x = (y + 0.5) * scale_y - 0.5, (x + 0.5) * scale_x - 0.5
    radius_y, radius_x = tl.maximum(scale_y, 1.0), tl.maximum(scale_x, 1.0)
    first_y = tl.floor(centre_y - radius_y).to(tl.int32) + 1
    first_x = tl.floor(centre_x - radius_x).to(tl.int32) + 1
    total, weights = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
    for down in range(TAPS_Y):
        row = first_y + down
        weight_y = tl.maximum(1 - tl.abs(row - centre_y) / radius_y, 0.0)
        weight_y = tl.where((row >= 0) & (row < rows), weight_y, 0.0)
        row = tl.minimum(tl.maximum(row, 0), rows - 1)
        for across in range(TAPS_X):
            column = first_x + across
            inside = (column >= 0) & (column < columns)
            weight = weight_y * tl.maximum(1 - tl.abs(column - centre_x) / radius_x, 0.0)
            weight = tl.where(inside, weight, 0.0)
            at = row * row_stride + column * column_stride + channel * channel_stride
            value = tl.load(picture + at, inside, 0).to(tl.float32) / WHITE
            value = tl.where(value > 0, tl.minimum(value, 1.0), 0.0)
            if not LINEAR:
                curve = tl.exp2(2.4 * tl.log2((value + 0.055) / 1.055))
                value = tl.where(value <= 0.04045, value / 12.92, curve)
            total += weight * value
            weights += weight
    result = tl.sqrt(total / tl.maximum(weights, 1e-9))
    tl.store(amplitude + (channel * height + y) * width + x, result, x < width)


def resize_to_amplitude(picture: Tensor, size: Size, linear: bool) -> Tensor:
    rows, columns, channels = picture.shape
    amplitude = picture.new_empty(channels, *size, dtype=torch.float32)
    scales = rows / size[0], columns / size[1]
    taps = [1 if scale == 1 else math.ceil(2 * max(scale, 1)) for scale in scales]
    white = 255.0 if picture.dtype == torch.uint8 else 1.0
    _resize[channels, triton.cdiv(size[1], _BLOCK), size[0]](
        picture, amplitude, rows, columns, *picture.stride(), *size, *scales,
        white, linear, *taps, _BLOCK,
    )  # fmt: skip
    return amplitude
