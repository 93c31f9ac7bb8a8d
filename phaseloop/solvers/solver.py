"""What the pipeline asks of a solver."""

from typing import Protocol, runtime_checkable

from torch import Tensor

from phaseloop.kernels.schedule import Schedule
from phaseloop.optics.targets import Target


class Solver(Protocol):
    """It holds every buffer for one rig. Call `begin` for each target, then `iterate` at will."""

    phase: Tensor  # (wavelengths, rows, columns), updated in place; subframes follow one another
    fused: bool
    default_iterations: int

    def begin(self, target: Target) -> None: ...

    def iterate(self, count: int = 1) -> None: ...

    def nudge(self, change: Tensor) -> None:
        """Adds to the phase."""

    def capture_graphs(self) -> None:
        """From now on, work is launched as CUDA graphs, where it can be."""


@runtime_checkable
class Descending(Solver, Protocol):
    """One that starts from double phase and takes Nesterov steps."""

    velocity: Tensor  # like the phase
    carriers: Tensor  # like the phase: 1 or -1, the way that each pixel swings
    wanted: Tensor  # (wavelengths, region rows, region columns): the amplitudes that it aims for
    schedules: list[Schedule]
