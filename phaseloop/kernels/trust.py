"""How far each block of a frame can be trusted to be a moved part of the last one."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.blocks import BLOCK
from phaseloop.kernels.follow import followed

_GRAIN = 1e-4  # squared detail that tells nothing
_OTHER_PLANE = 0.6


def block_trust(guide: Tensor, last: Tensor, flow: Tensor) -> Tensor:
    """From 1 where the moved detail and planes match, to 0 where they are new.

    The guides are contiguous (2, rows, columns): detail, then planes. `flow` is as for `carry`.
    """
    wrong, energy, replaned = _block_means(guide, last, flow)
    alike = (2 - 2.5 * wrong / (energy + _GRAIN)).clamp_(0, 1)
    return alike * (1.5 - 2 * replaned).clamp_(0, 1)


def _block_means(guide: Tensor, last: Tensor, flow: Tensor) -> Tensor:
    if runs_triton(guide.device):
        from phaseloop.kernels.triton.trust import block_means

        return block_means(guide, last, flow.permute(2, 0, 1).contiguous(), BLOCK, _OTHER_PLANE)
    (detail, plane), (old_detail, old_plane) = guide, followed(last, flow, "bicubic")
    replaned = (plane - old_plane).abs() > _OTHER_PLANE
    measures = torch.stack([(detail - old_detail) ** 2, detail**2 + old_detail**2, replaned])
    return torch.nn.functional.avg_pool2d(measures, BLOCK, ceil_mode=True)
