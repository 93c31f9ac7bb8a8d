"""The commonest or the median plane of the window round each pixel. Borders are replicated."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.hop import centred
from phaseloop.kernels.window import replicated, window_sums


def vote(plane: Tensor, count: int, window: int, median: bool = False) -> Tensor:
    """int16 (rows, columns) below `count`, in and out (Madali et al., Eq. 8).

    A tie goes to the pixel's own plane if that has a part in it, and else to the first.
    """
    if runs_triton(plane.device):
        from phaseloop.kernels.triton.votes import count_votes

        return count_votes(plane.contiguous(), count, window, median)
    padded = replicated(plane[None], window // 2)[0]
    winner, most = torch.zeros_like(plane), torch.zeros_like(plane)
    chosen, wins = torch.empty_like(padded), torch.empty_like(plane)  # quicker than booleans
    own = chosen[centred((plane.shape[0], plane.shape[1]), (len(chosen), chosen.shape[1]))]
    for candidate in plane.flatten().bincount().nonzero().flatten().tolist():
        votes = window_sums(torch.eq(padded, candidate, out=chosen), window)
        if median:
            torch.le(most, window**2 // 2, out=wins)
            most += votes
        else:
            torch.gt(votes.add_(votes).add_(own), most, out=wins)
            torch.maximum(most, votes, out=most)
        torch.maximum(winner, wins.mul_(candidate), out=winner)
    return winner
