"""Semi-global aggregation (Hirschmueller 2008) along the four directions of a picture."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton

HIGHEST = 4000  # of costs and penalties, so that four paths add up within an int16


def cheapest_planes(costs: Tensor, step: int, jump: int) -> Tensor:
    """int16 (rows, columns, planes), from 0 to `HIGHEST` -> int16 (rows, columns).

    A path pays `step` to move by one plane between neighbours, and `jump` to move farther.
    """
    if runs_triton(costs.device):
        from phaseloop.kernels.triton.semi_global import aggregate

        return aggregate(costs, step, jump)
    total = torch.zeros_like(costs)
    for lines, sums in (costs, total), (costs.transpose(0, 1), total.transpose(0, 1)):
        pairs = list(zip(lines, sums, strict=True))
        for order in pairs, pairs[::-1]:
            path = torch.zeros_like(lines[0])
            for cost, line in order:
                path -= path.amin(1, keepdim=True)
                stepped = path + step
                path.clamp_(max=jump)
                torch.minimum(path[:, 1:], stepped[:, :-1], out=path[:, 1:])
                torch.minimum(path[:, :-1], stepped[:, 1:], out=path[:, :-1])
                line += path.add_(cost)
    return torch.stack([line.argmin(1).short() for line in total])
