"""The Triton version of `kernels/carry.py`."""

import triton
import triton.language as tl
from torch import Tensor

from phaseloop.kernels.triton.measures import COLUMNS, ROWS, inside, neighbour, tiles


@triton.jit
def _split(
    values: tl.tensor, carriers: tl.tensor, slow: tl.tensor, riding: tl.tensor, height: tl.tensor,
    width: tl.tensor, COLOURS: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    offset, at = tl.program_id(2) * height * width, neighbour(height, width, 0, 0, ROWS, COLUMNS)
    centre = tl.load(values + offset + at)
    rides = centre * 0.5
    for side in tl.static_range(-1, 2, 2):
        rides -= tl.load(values + offset + neighbour(height, width, side, 0, ROWS, COLUMNS)) / 8
        rides -= tl.load(values + offset + neighbour(height, width, 0, side, ROWS, COLUMNS)) / 8
    carrier = tl.load(carriers + tl.program_id(2) % COLOURS * height * width + at)
    tl.store(slow + offset + at, centre - rides, inside(height, width, ROWS, COLUMNS))
    tl.store(riding + offset + at, rides * carrier, inside(height, width, ROWS, COLUMNS))


@triton.jit
def _cubic(distance: tl.tensor) -> tl.tensor:
    """Keys's kernel with a = -0.75, as in PyTorch."""
    d = tl.abs(distance)
    return tl.where(d < 1, (1.25 * d - 2.25) * d * d + 1, ((3.75 - 0.75 * d) * d - 6) * d + 3)


@triton.jit
def followed(
    picture: tl.tensor, right: tl.tensor, down: tl.tensor, height: tl.tensor, width: tl.tensor,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Its bicubic value, that far from each of the tile's pixels."""
    x = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :] + tl.floor(right).to(tl.int32)
    y = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None] + tl.floor(down).to(tl.int32)
    total = tl.zeros_like(right)
    for j in tl.static_range(-1, 3):
        line = tl.minimum(tl.maximum(y + j, 0), height - 1) * width
        across = tl.zeros_like(right)
        for i in tl.static_range(-1, 3):
            tap = line + tl.minimum(tl.maximum(x + i, 0), width - 1)
            across += tl.load(picture + tap) * _cubic(right - tl.floor(right) - i)
        total += across * _cubic(down - tl.floor(down) - j)
    return total


@triton.jit
def _move(
    values: tl.tensor, carriers: tl.tensor, slow: tl.tensor, riding: tl.tensor, flow: tl.tensor,
    trust: tl.tensor, height: tl.tensor, width: tl.tensor, COLOURS: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    offset, at = tl.program_id(2) * height * width, neighbour(height, width, 0, 0, ROWS, COLUMNS)
    carrier = tl.load(carriers + tl.program_id(2) % COLOURS * height * width + at)
    right, down = tl.load(flow + at), tl.load(flow + height * width + at)
    total = followed(slow + offset, right, down, height, width, ROWS, COLUMNS)
    total += carrier * followed(riding + offset, right, down, height, width, ROWS, COLUMNS)
    tl.store(
        values + offset + at, total * tl.load(trust + at), inside(height, width, ROWS, COLUMNS)
    )


def split_and_move(values: Tensor, carriers: Tensor, flow: Tensor, trust: Tensor) -> None:
    slow, riding = values.new_empty(2, *values.shape)
    sizes = *values.shape[-2:], len(carriers), ROWS, COLUMNS
    _split[tiles(values)](values, carriers, slow, riding, *sizes)
    _move[tiles(values)](values, carriers, slow, riding, flow, trust, *sizes, num_warps=8)
