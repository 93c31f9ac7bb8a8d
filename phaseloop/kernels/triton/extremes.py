"""The Triton version of `kernels/extremes.py`."""

import triton
import triton.language as tl
from torch import Tensor

_BLOCK = 512


@triton.jit(do_not_specialize=["first", "count"])
def _extremes(
    scores: tl.tensor, values: tl.tensor, planes: tl.tensor, first: tl.tensor, count: tl.tensor,
    pixels: tl.tensor, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    real = at < pixels
    highest, lowest = tl.load(values + at, real), tl.load(values + pixels + at, real)
    total = tl.load(values + 2 * pixels + at, real)
    at_highest, at_lowest = tl.load(planes + at, real), tl.load(planes + pixels + at, real)
    plane = first
    while plane < first + count:
        score = tl.load(scores + at, real)
        at_highest = tl.where(score > highest, plane.to(tl.float32), at_highest)
        at_lowest = tl.where(score < lowest, plane.to(tl.float32), at_lowest)
        highest, lowest = tl.maximum(highest, score), tl.minimum(lowest, score)
        total += score
        scores += pixels
        plane += 1
    tl.store(values + at, highest, real)
    tl.store(values + pixels + at, lowest, real)
    tl.store(values + 2 * pixels + at, total, real)
    tl.store(planes + at, at_highest, real)
    tl.store(planes + pixels + at, at_lowest, real)


def update(scores: Tensor, values: Tensor, planes: Tensor, first: int) -> None:
    pixels = scores[0].numel()
    _extremes[(triton.cdiv(pixels, _BLOCK),)](
        scores, values, planes, first, len(scores), pixels, _BLOCK
    )
