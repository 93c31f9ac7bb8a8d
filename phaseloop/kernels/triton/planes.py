"""The Triton version of `kernels/planes.py`: one pass along the rows, one down the columns."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_COLUMNS = 8  # side by side, so that loads fill 32-byte sectors


@triton.jit
def _least(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b)


@triton.jit
def _spread(keys: tl.tensor, ramp: tl.tensor) -> tl.tensor:
    before = tl.associative_scan(keys - ramp, 0, _least) + ramp
    after = tl.associative_scan(keys + ramp, 0, _least, reverse=True) - ramp
    return tl.minimum(before, after)


@triton.jit
def _along_rows(
    diopters: tl.tensor, planes: tl.tensor, keys: tl.tensor, width: tl.tensor, hole: tl.tensor,
    COUNT: tl.constexpr, STEP: tl.constexpr, LENGTH: tl.constexpr,
) -> None:  # fmt: skip
    x = tl.arange(0, LENGTH)
    at = tl.program_id(0) * width + x
    value = tl.load(diopters + at, x < width, float("nan"))
    key, closest = tl.zeros((LENGTH,), tl.int32) + hole, tl.full((LENGTH,), 3e38, tl.float32)
    for index in tl.static_range(COUNT):
        gap = tl.abs(value - tl.load(planes + index))
        key = tl.where(gap < closest, index, key)  # never, at NaN
        closest = tl.where(gap < closest, gap, closest)
    tl.store(keys + at, _spread(key, STEP * x), x < width)


@triton.jit
def _down_columns(
    keys: tl.tensor, result: tl.tensor, height: tl.tensor, width: tl.tensor, hole: tl.tensor,
    STEP: tl.constexpr, LENGTH: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    y = tl.arange(0, LENGTH)[:, None]
    x = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (y < height) & (x < width)
    key = _spread(tl.load(keys + y * width + x, inside, hole), STEP * y)
    tl.store(result + y * width + x, (key % STEP).to(tl.uint8), inside)


def nearest_planes(diopters: Tensor, planes: Tensor, fallback: int, step: int, hole: int) -> Tensor:
    height, width = diopters.shape
    keys = torch.empty_like(diopters, dtype=torch.int32)
    result = torch.empty_like(diopters, dtype=torch.uint8)
    _along_rows[(height,)](
        diopters, planes, keys, width, hole + fallback, len(planes), step,
        triton.next_power_of_2(width), num_warps=8,
    )  # fmt: skip
    _down_columns[(triton.cdiv(width, _COLUMNS),)](
        keys, result, height, width, hole + fallback, step,
        triton.next_power_of_2(height), _COLUMNS, num_warps=16,
    )  # fmt: skip
    return result
