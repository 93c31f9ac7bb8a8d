"""The Triton version of `kernels/layers.py`: each tile is blurred by two small matrix products."""

import triton
import triton.language as tl
from torch import Tensor

_TILE = 64


@triton.jit
def _blur_masks(
    plane: tl.tensor, layers: tl.tensor, rows: tl.tensor, columns: tl.tensor,
    height: tl.tensor, width: tl.tensor, top: tl.tensor, left: tl.tensor,
    BOX: tl.constexpr, UNIT: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    index, i = tl.program_id(0), tl.arange(0, TILE)
    y = tl.program_id(2) * (TILE - 2 * BOX) - BOX + i
    x = tl.program_id(1) * (TILE - 2 * BOX) - BOX + i
    from_y = tl.minimum(tl.maximum(y - top, 0), rows - 1)
    from_x = tl.minimum(tl.maximum(x - left, 0), columns - 1)
    mask = tl.load(plane + from_y[:, None] * columns + from_x[None, :]) == index
    # All of these are small whole numbers, so float16 is exact.
    tent = tl.maximum(BOX - tl.abs(i[:, None] - i[None, :]), 0).to(tl.float16)
    blurred = tl.dot(tl.dot(tent, tl.where(mask, 1.0, 0.0).to(tl.float16)).to(tl.float16), tent)
    level = (blurred * (UNIT / (BOX * BOX * BOX * BOX)) + 0.5).to(tl.int32).to(tl.uint8)
    inner = (i >= BOX) & (i < TILE - BOX)
    keep = (inner & (y < height))[:, None] & (inner & (x < width))[None, :]
    tl.store(layers + (index * height + y[:, None]) * width + x[None, :], level, keep)


def blur_masks(plane: Tensor, layers: Tensor, top: int, left: int, box: int, unit: int) -> None:
    count, height, width = layers.shape
    grid = count, triton.cdiv(width, _TILE - 2 * box), triton.cdiv(height, _TILE - 2 * box)
    _blur_masks[grid](plane, layers, *plane.shape, height, width, top, left, box, unit, _TILE)
