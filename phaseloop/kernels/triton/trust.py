"""The Triton version of the block means in `kernels/trust.py`."""

import triton
import triton.language as tl
from torch import Tensor

from phaseloop.kernels.triton.carry import followed
from phaseloop.kernels.triton.measures import inside, neighbour


@triton.jit
def _block_means(
    guide: tl.tensor, last: tl.tensor, flow: tl.tensor, means: tl.tensor, height: tl.tensor,
    width: tl.tensor, BLOCK: tl.constexpr, OTHER_PLANE: tl.constexpr,
) -> None:  # fmt: skip
    at, size = neighbour(height, width, 0, 0, BLOCK, BLOCK), height * width
    right, down = tl.load(flow + at), tl.load(flow + size + at)
    detail, old = tl.load(guide + at), followed(last, right, down, height, width, BLOCK, BLOCK)
    old_plane = followed(last + size, right, down, height, width, BLOCK, BLOCK)
    replaned = tl.abs(tl.load(guide + size + at) - old_plane) > OTHER_PLANE
    share = inside(height, width, BLOCK, BLOCK).to(tl.float32)
    share /= tl.sum(share)
    blocks = tl.num_programs(0) * tl.num_programs(1)
    means += tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    tl.store(means, tl.sum(share * (detail - old) * (detail - old)))
    tl.store(means + blocks, tl.sum(share * (detail * detail + old * old)))
    tl.store(means + 2 * blocks, tl.sum(tl.where(replaned, share, 0)))


def block_means(guide: Tensor, last: Tensor, flow: Tensor, block: int, other: float) -> Tensor:
    down, across = (triton.cdiv(length, block) for length in guide.shape[1:])
    means = guide.new_empty(3, down, across)
    _block_means[across, down](guide, last, flow, means, *guide.shape[1:], block, other)
    return means
