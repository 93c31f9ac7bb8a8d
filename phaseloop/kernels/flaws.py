"""A `physical` model as the solver's kernels take it."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from phaseloop.kernels.hop import Hop


@dataclass(frozen=True)
class Flaws:
    hop: Hop  # with the planes where they were found
    pupil: Tensor  # a spectrum of gains
    # From the panel's phase to its light, and to the light whose turning stands for that light's
    # derivative: the illumination at the blurred phase. That converges as the exact one does.
    light_and_slope: Callable[[Tensor], tuple[Tensor, Tensor]]
    # The numbers from which `cuda/flawed.cu` computes the same.
    stencil: Tensor  # float32: the crosstalk's taps and delay, then the reflectance's four terms
    illumination: Tensor
    undiffracted: Tensor
    limits: tuple[float, float]  # of the phase
