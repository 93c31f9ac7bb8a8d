"""The Triton version of `detail` in `kernels/measures.py`."""

import torch
import triton
import triton.language as tl
from torch import Tensor

ROWS, COLUMNS = 8, 128


@triton.jit
def neighbour(
    height: tl.tensor, width: tl.tensor, DOWN: tl.constexpr, RIGHT: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Where that neighbour of each of the tile's pixels lies. Past a border, it is the border."""
    y = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None] + DOWN
    x = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :] + RIGHT
    return tl.minimum(tl.maximum(y, 0), height - 1) * width + tl.minimum(
        tl.maximum(x, 0), width - 1
    )


@triton.jit
def inside(
    height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    y = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    return (y < height) & (tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :] < width)


@triton.jit
def _detail(
    values: tl.tensor, result: tl.tensor, height: tl.tensor, width: tl.tensor, NAME: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    offset = tl.program_id(2).to(tl.int64) * height * width
    at = offset + neighbour(height, width, 0, 0, ROWS, COLUMNS)
    centre = tl.load(values + at)
    first, second = tl.zeros_like(centre), tl.zeros_like(centre)
    for y in tl.static_range(-1, 2):
        for x in tl.static_range(-1, 2):
            step = tl.load(values + offset + neighbour(height, width, y, x, ROWS, COLUMNS)) - centre
            if NAME == "cont":
                first += tl.abs(step)
            elif NAME == "teng":
                first += step * (x * (2 - y * y))
                second += step * (y * (2 - x * x))
            elif x * x + y * y == 1:
                if NAME == "lape":
                    first += step
                elif x + y == 1:
                    first = tl.maximum(first, tl.abs(step))
    if NAME == "teng" or NAME == "lape":
        first = first * first + second * second
    tl.store(result + at, first, inside(height, width, ROWS, COLUMNS))


def tiles(planes: Tensor) -> tuple[int, int, int]:
    height, width = planes.shape[-2:]
    return triton.cdiv(width, COLUMNS), triton.cdiv(height, ROWS), planes.shape[:-2].numel()


def detail_map(values: Tensor, name: str) -> Tensor:
    result = torch.empty_like(values)
    _detail[tiles(values)](values, result, *values.shape[-2:], name, ROWS, COLUMNS)
    return result
