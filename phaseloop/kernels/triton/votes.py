"""The Triton version of `kernels/votes.py`: each column carries its window's histogram down."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_ROWS, _AT_ONCE = 128, 1024  # of a tile; and the counts that one warp holds


@triton.jit
def _line_votes(
    plane: tl.tensor, y: tl.tensor, x: tl.tensor, candidates: tl.tensor, height: tl.tensor,
    width: tl.tensor, WINDOW: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    line = plane + tl.minimum(tl.maximum(y, 0), height - 1) * width
    votes = 0 * (x + candidates)
    for step in range(WINDOW):
        column = tl.minimum(tl.maximum(x + step - WINDOW // 2, 0), width - 1)
        votes += (tl.load(line + column).to(tl.int32) == candidates).to(tl.int32)
    return votes


@triton.jit
def _votes(
    plane: tl.tensor, result: tl.tensor, height: tl.tensor, width: tl.tensor, WINDOW: tl.constexpr,
    MEDIAN: tl.constexpr, COUNT: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    x = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[:, None]
    candidates, top = tl.arange(0, COUNT)[None, :], tl.program_id(1) * ROWS
    votes = tl.zeros((COLUMNS, COUNT), tl.int32)
    y = top - WINDOW + 1
    while y < tl.minimum(top + ROWS, height):
        votes += _line_votes(plane, y + WINDOW // 2, x, candidates, height, width, WINDOW)
        if y >= top:
            if MEDIAN:
                below = tl.cumsum(votes, 1) <= WINDOW * WINDOW // 2
                winner = tl.sum(below.to(tl.int32), 1, keep_dims=True)
            else:
                own = tl.load(plane + y * width + x, x < width) == candidates
                ranks = (2 * votes + own.to(tl.int32)) * COUNT + (COUNT - 1 - candidates)
                winner = COUNT - 1 - tl.max(ranks, 1, keep_dims=True) % COUNT
            tl.store(result + y * width + x, winner.to(tl.int16), x < width)
            votes -= _line_votes(plane, y - WINDOW // 2, x, candidates, height, width, WINDOW)
        y += 1


def count_votes(plane: Tensor, count: int, window: int, median: bool) -> Tensor:
    (height, width), result = plane.shape, torch.empty_like(plane)
    count = max(32, triton.next_power_of_2(count))
    columns = _AT_ONCE // count
    _votes[(triton.cdiv(width, columns), triton.cdiv(height, _ROWS))](
        plane, result, height, width, window, median, count, _ROWS, columns, num_warps=1
    )
    return result
