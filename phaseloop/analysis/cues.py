"""What shows that a pixel is in focus, for three kinds of hologram that their spectra tell apart.

A cost is lowest in focus, and mostly a logarithm, so that penalties need no scale. The constants
were chosen on other scenes than those that docs/depth.md reports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from phaseloop.analysis.wavefront import Wavefront
from phaseloop.kernels.fields import power
from phaseloop.kernels.measures import focus_measure, laplacian
from phaseloop.kernels.roughness import roughness
from phaseloop.kernels.window import over_window, replicated

CUES = "speckle", "phase", "sharpness"


@dataclass(frozen=True)
class Cue:
    name: str
    cost: Callable[[Tensor], Tensor]  # of what `Volume.fields` gives
    step: float  # the price of one plane between neighbours
    jump: float  # and of more
    clear: float  # how far under its mean a cost is when a pixel is surely in focus
    peels: bool = False


def choose_cue(hologram: Wavefront, name: str | None = None) -> Cue:
    field = hologram.field / hologram.levels[:, None, None]
    spectrum = power(torch.fft.fft2(field, norm="forward")).mean(0)
    fy, fx = (torch.fft.fftfreq(n, device=field.device) for n in spectrum.shape)
    squared = fy[:, None] ** 2 + fx**2
    fine, slopes = squared > 0.25**2, spectrum * squared
    sums = torch.stack([(spectrum * fine).sum(), (slopes * fine).sum(), slopes.sum()])
    fine_light, fine_slopes, all_slopes = sums.tolist()
    if name is None:
        resolved = len(field) > 1 or fine_slopes > 0.25 * all_slopes
        name = "speckle" if fine_light > 0.3 else "phase" if resolved else "sharpness"
    return {
        "speckle": Cue(name, _speckle, 0.5, 4, 0.9, peels=True),
        "phase": Cue(name, _ringing, 0.5, 6, 0.9),
        "sharpness": Cue(name, partial(_blur, slopes=all_slopes), 0.3, 6, 0.2),
    }[name]


def _speckle(fields: Tensor) -> Tensor:
    """With a random phase at every pixel, speckle vanishes in focus."""
    return over_window(roughness(fields, 0.3 if len(fields) > 1 else 2), 3).add_(0.3).log_()


def _ringing(fields: Tensor) -> Tensor:
    """With a smooth phase, defocus turns detail from amplitude into phase, and each colour rings
    in its own way."""
    turned = laplacian(replicated(fields, 1)).mul_(fields.conj())
    turned = torch.view_as_real(turned).movedim(-1, 0) / power(fields).add_(0.01)
    in_amplitude, in_phase = (over_window(part.sum(0).abs_(), 3) for part in turned)
    share = in_phase.div_(in_amplitude.add_(in_phase).add_(1e-6))
    if len(fields) == 1:
        return share.mul_(3)
    return over_window(roughness(fields, 0), 3).add_(0.05).log_().add_(share, alpha=1.5)


def _blur(fields: Tensor, slopes: float) -> Tensor:
    """A recorded hologram resolves less than its pixels, and its edges are steepest in focus.
    Those well under the picture's mean steepness, about 2500 `slopes`, count for little."""
    steepness = focus_measure(power(fields).sqrt_().mean(0), "teng", 33)
    return steepness.div_(5 * 2500 * slopes + 1e-12).log1p_().neg_()
