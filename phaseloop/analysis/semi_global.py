"""The default method: each pixel's cost at each plane, smoothed along paths. Where the foreground
hides the background, it is peeled away and the costs are found again."""

import torch
from torch import Tensor

from phaseloop.analysis.cues import Cue
from phaseloop.analysis.volume import Volume
from phaseloop.errors import InputError
from phaseloop.kernels.semi_global import HIGHEST, cheapest_planes

MOST_COSTS = 2**31  # pixels times planes; each takes up to six bytes
_UNIT = 128  # of the integer costs
_SURE = 0.55  # a pixel is peeled if its cost is this far under its mean
_TAKEN = 0.85  # of its field: a shadow with no light left in it would pass for smooth
_BEHIND = 0.15  # the discount at the last plane: what is hard to see is mostly half hidden
# Peeling from the front lowers the sure pixels' costs, from the back it raises them, and where
# layers were only added the two are alike.
_CLEARLY_HELPS, _CLEARLY_DIFFERS = -0.015, 0.05


def semi_global(volume: Volume, cue: Cue) -> tuple[Volume, Tensor, bool]:
    """The volume, front first; each pixel's plane in it; and whether it was peeled."""
    count, rows, columns = volume.shape
    if count * rows * columns > MOST_COSTS:
        raise InputError(
            f"At {columns}x{rows} this method takes at most {MOST_COSTS // (rows * columns)} "
            "planes. Use fewer, or a method that keeps none, such as glvn."
        )
    step = round(_UNIT * cue.step * min(1, 64 / count))  # a slope costs the same in finer steps
    penalties = step, round(_UNIT * cue.jump)
    costs = _costs(volume, cue)
    plane = cheapest_planes(costs, *penalties)
    if not cue.peels:
        return volume, plane, False
    own = _at(costs, plane)
    means = torch.cat([part.mean(2, dtype=torch.float32) for part in costs.split(32)])
    sure = own < means - _SURE * _UNIT

    def peel(volume: Volume, plane: Tensor) -> tuple[Tensor, float]:
        peeled = _costs(volume, cue, plane.where(sure, -1))
        return peeled, float(((_at(peeled, plane) - own) * sure).sum() / sure.sum()) / _UNIT

    peeled, rise = peel(volume, plane)
    if not rise < _CLEARLY_HELPS:
        from_back, other_rise = peel(volume.reversed(), count - 1 - plane)
        if not abs(rise - other_rise) > _CLEARLY_DIFFERS:
            return volume, plane, False
        if other_rise < rise:
            volume, peeled = volume.reversed(), from_back
            costs = costs.flip(2)
        del from_back
    torch.minimum(costs, peeled, out=costs)
    del peeled
    costs += torch.linspace(_BEHIND * _UNIT, 0, count, device=costs.device).round().short()
    return volume, cheapest_planes(costs, *penalties), True


def _costs(volume: Volume, cue: Cue, peeled: Tensor | None = None) -> Tensor:
    """int16 (rows, columns, planes)."""
    count, rows, columns = volume.shape
    costs = torch.empty(count, rows, columns, dtype=torch.int16, device=volume.device)
    for planes, fields in volume.fields(peeled, _TAKEN):
        costs[planes] = cue.cost(fields).mul_(_UNIT).add_(HIGHEST / 2).clamp_(0, HIGHEST - _UNIT)
    return costs.view(count, -1).T.contiguous().view(rows, columns, count)


def _at(costs: Tensor, plane: Tensor) -> Tensor:
    return costs.gather(2, plane.long()[..., None])[..., 0]
