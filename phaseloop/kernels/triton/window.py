"""The Triton version of `kernels/window.py`. Its cost does not grow with the window.

A window's sum is the running total, down and across, of what enters at one corner and leaves at
the other three. Each tile starts from nothing, so rounding errors stay within it.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

_AT_ONCE = 2048  # pixels


@triton.jit
def _corner(
    plane: tl.tensor, y: tl.tensor, x: tl.tensor, top: tl.tensor, left: tl.tensor,
    height: tl.tensor, width: tl.tensor,
) -> tl.tensor:  # fmt: skip
    """The pixels at (y, x) from the tile's corner; nothing lies before it."""
    row = tl.minimum(tl.maximum(top + y, 0), height - 1)
    column = tl.minimum(tl.maximum(left + x, 0), width - 1)
    return tl.load(plane + row * width + column, (y >= 0) & (x >= 0), 0.0)


@triton.jit
def _running_sums(
    values: tl.tensor, result: tl.tensor, height: tl.tensor, width: tl.tensor, darkest: tl.tensor,
    WINDOW: tl.constexpr, STATISTIC: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:  # fmt: skip
    offset = tl.program_id(2).to(tl.int64) * height * width
    top = tl.program_id(1) * (ROWS - WINDOW + 1) - WINDOW // 2
    left = tl.program_id(0) * (COLUMNS - WINDOW + 1) - WINDOW // 2
    plane, x = values + offset, tl.arange(0, COLUMNS)[None, :]
    above, squares_above = tl.zeros((1, COLUMNS), tl.float32), tl.zeros((1, COLUMNS), tl.float32)
    for first in range(0, ROWS, STEP):
        if top + first < height + WINDOW // 2:
            y = first + tl.arange(0, STEP)[:, None]
            a = _corner(plane, y, x, top, left, height, width)
            b = _corner(plane, y, x - WINDOW, top, left, height, width)
            c = _corner(plane, y - WINDOW, x, top, left, height, width)
            d = _corner(plane, y - WINDOW, x - WINDOW, top, left, height, width)
            change = tl.cumsum((a - b) - (c - d), 1)
            mean = (above + tl.cumsum(change, 0)) * (1.0 / (WINDOW * WINDOW))
            above += tl.sum(change, 0, keep_dims=True)
            answer = mean
            if STATISTIC != "mean":
                change = tl.cumsum((a * a - b * b) - (c * c - d * d), 1)
                squares = squares_above + tl.cumsum(change, 0)
                squares_above += tl.sum(change, 0, keep_dims=True)
                answer = tl.maximum(squares - mean * mean * (WINDOW * WINDOW), 0.0)
                answer *= 1.0 / (WINDOW * WINDOW - 1)
            if STATISTIC == "normalised variance":
                answer /= tl.maximum(mean, darkest)
            row, column = top + y - WINDOW // 2, left + x - WINDOW // 2
            whole = (y >= WINDOW - 1) & (x >= WINDOW - 1) & (row < height) & (column < width)
            tl.store(result + offset + row * width + column, tl.maximum(answer, 0.0), whole)


def running_sums(values: Tensor, window: int, statistic: str, darkest: float) -> Tensor:
    (planes, height, width), result = values.shape, torch.empty_like(values)
    rows = max(128, 4 * triton.next_power_of_2(window))  # tiles overlap by a quarter at most
    columns = max(256, rows)
    tiles = triton.cdiv(width, columns - window + 1), triton.cdiv(height, rows - window + 1)
    _running_sums[(*tiles, planes)](
        values, result, height, width, darkest, window, statistic, rows, columns,
        _AT_ONCE // columns, num_warps=8,
    )  # fmt: skip
    return result
