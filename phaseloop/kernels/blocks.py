"""Exhaustive block matching by the mean absolute difference. Borders are replicated."""

from functools import lru_cache
from itertools import product

import numpy as np
import torch
from torch import Tensor

from phaseloop.kernels import backend
from phaseloop.kernels.cuda import program
from phaseloop.kernels.window import replicated

BLOCK = 16
FARTHEST = 64  # reach
_THREADS, _RUN = 128, 11  # a thread sums _RUN displacements; a reach of 16 has three runs
_CACHED_SUMS = 2**19  # that a CPU works on at a time
_NEARNESS = 2**14  # over the longest displacement, squared


def match_blocks(first: Tensor, second: Tensor, reach: int) -> Tensor:
    """uint8 (rows, columns) -> float32 (block rows, block columns, 2): where each block of the
    first picture went, right and down. Of equal matches the nearest wins."""
    sums = block_differences(first, second, reach).flatten(2)
    distances, neighbours, moves = _tables(reach, first.device)
    best = torch.add(distances, sums, alpha=_NEARNESS).argmin(2)
    around = sums.gather(2, neighbours[best]).float()
    least, before, after = around[..., :1], around[..., 1:3], around[..., 3:]
    # Absolute differences fall to their least in a V. A perfect match needs no refining.
    slope = torch.maximum(before, after).sub_(least).clamp_(min=1)
    return torch.addcdiv(moves[best], (before - after) * least.sign(), slope, value=0.5)


def block_differences(first: Tensor, second: Tensor, reach: int) -> Tensor:
    """int32 (block rows, block columns, down, right): the sums of absolute differences."""
    (rows, columns), span = first.shape, 2 * reach + 1
    down, across = -(-rows // BLOCK), -(-columns // BLOCK)
    sums = first.new_empty(down, across, span, span, dtype=torch.int32)
    if backend.runs_cuda(first.device):
        launch = program.load(blocks_source(reach), first.device)
        shared = 8 * -(-(BLOCK**2 + (span + BLOCK + _RUN) * (span + BLOCK + 8)) // 8)
        sizes = np.int32(rows), np.int32(columns)
        pictures = first.contiguous(), second.contiguous()
        launch("block_differences", (across, down), _THREADS, shared, (*pictures, sums, *sizes))
        return sums
    batch = down * across if first.is_cuda else max(32, _CACHED_SUMS // span**2)
    parts = _tiles(first, 0), _tiles(second, reach), sums.flatten(0, 1)
    for blocks, fields, done in zip(*(part.split(batch) for part in parts), strict=True):
        # With the blocks along the last axis, each of their pixels adds to every sum at once.
        blocks, fields = (part.permute(1, 2, 0).contiguous().short() for part in (blocks, fields))
        total, difference = blocks.new_zeros(2, span, span, len(done))
        for y, x in product(range(BLOCK), repeat=2):
            torch.sub(fields[y : y + span, x : x + span], blocks[y, x], out=difference)
            total += difference.abs_()
        done.copy_(total.view(torch.uint16).permute(2, 0, 1))
    return sums


def _tiles(picture: Tensor, reach: int) -> Tensor:
    """(blocks, rows, columns): each block, with that many pixels round it."""
    padded = replicated(picture[None], reach + BLOCK)[0, BLOCK:-1, BLOCK:-1]
    side = BLOCK + 2 * reach
    return padded.unfold(0, side, BLOCK).unfold(1, side, BLOCK).flatten(0, 1)


@lru_cache(maxsize=4)
def blocks_source(reach: int) -> str:
    constants = {"BLOCK": BLOCK, "REACH": reach, "THREADS": _THREADS, "RUN": _RUN}
    return program.source(constants, "complex.cuh", "blocks.cu")


@lru_cache(maxsize=4)
def _tables(reach: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """For each displacement: its squared length; itself and its left, upper, right and lower
    neighbours, mirrored at the search's edge; and its (x, y)."""
    span = torch.arange(-reach, reach + 1, device=device)
    moves = torch.cartesian_prod(span, span).flip(1)
    steps = torch.tensor([[0, 0], [-1, 0], [0, -1], [1, 0], [0, 1]], device=device)
    around = moves[:, None] + steps
    x, y = (2 * around.clamp(-reach, reach) - around + reach).unbind(2)
    return moves.square().sum(1).int(), y * len(span) + x, moves.float()
