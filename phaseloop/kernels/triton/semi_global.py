"""The Triton version of `kernels/semi_global.py`: a warp follows a line, a plane to a lane."""

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def _follow(
    costs: tl.tensor, total: tl.tensor, result: tl.tensor, start: tl.tensor, between: tl.tensor,
    along: tl.tensor, length: tl.tensor, count: tl.tensor, step: tl.tensor, jump: tl.tensor,
    FIRST: tl.constexpr, LAST: tl.constexpr, PLANES: tl.constexpr,
) -> None:  # fmt: skip
    """The first direction starts the total, and the last finds its least."""
    plane = tl.arange(0, PLANES)
    real, nearer, farther = (
        plane < count,
        tl.maximum(plane - 1, 0),
        tl.minimum(plane + 1, PLANES - 1),
    )
    pixel = (start + tl.program_id(0) * between).to(tl.int64)
    path, done = tl.zeros((PLANES,), tl.int32), 0
    while done < length:
        at = pixel * count + plane
        cost = tl.load(costs + at, real, 30000).to(tl.int32)
        so_far = 0 if FIRST else tl.load(total + at, real, 30000).to(tl.int32)
        path -= tl.min(path)
        stepped = tl.minimum(tl.gather(path, nearer, 0), tl.gather(path, farther, 0)) + step
        path = cost + tl.minimum(tl.minimum(path, jump), stepped)
        if LAST:
            cheapest = tl.min((so_far + path) * PLANES + plane) % PLANES
            tl.store(result + pixel, cheapest.to(tl.int16))
        else:
            tl.store(total + at, (so_far + path).to(tl.int16), real)
        pixel += along
        done += 1


def aggregate(costs: Tensor, step: int, jump: int) -> Tensor:
    height, width, count = costs.shape
    total, result = torch.empty_like(costs), costs.new_empty(height, width)
    directions = [  # lines; the first's first pixel; steps between and along them; their length
        (width, 0, 1, width, height),
        (width, (height - 1) * width, 1, -width, height),
        (height, 0, width, 1, width),
        (height, width - 1, width, -1, width),
    ]
    for index, (lines, *way) in enumerate(directions):
        _follow[(lines,)](
            costs, total, result, *way, count, step, jump, index == 0, index == 3,
            triton.next_power_of_2(count), num_warps=1,
        )  # fmt: skip
    return result
