"""What the runtime needs of a camera, a controller and a lens, real or simulated.

`tests/test_contracts.py` holds every implementation to this. `close` is always safe to repeat.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

TRIGGER_SECONDS = 100e-6  # the pulse; one longer than the exposure would trigger again
WATCHDOG_SECONDS = 0.4  # of silence, after which a controller turns the lasers off
CLOCK_SECONDS = 2**32 / 2e6  # a controller's clock wraps after this long


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray | None  # raw uint16 with full scale at 65535; None if it came incomplete
    id: int  # counts exposures; a missed trigger leaves no gap
    time: float  # by the camera's clock


class Camera(Protocol):
    name: str
    mosaic: str | None  # the colours of the top left four pixels, such as "RGGB"
    exposure: float

    def set_exposure(self, seconds: float) -> None:
        """As near as the camera can; `exposure` then has what it took."""

    def trigger(self) -> None:
        """Starts an exposure, if the rig's trigger is "software"."""

    def grab(self, timeout: float) -> Photo | None:
        """The oldest photo not yet taken, or None if none comes in time."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Field:
    """When a laser is lit, after each edge of the SLM's sync line."""

    colour: str
    delay: float
    width: float


@dataclass(frozen=True)
class Status:
    lit: str | None
    pulses: int  # camera triggers so far
    pulse_time: float  # of the last, by the controller's clock
    syncs: int  # edges on the sync line, modulo 65536


class Controller(Protocol):
    """Lasers and the camera's trigger. While light is on, some call must come within every
    `WATCHDOG_SECONDS`; otherwise the lasers go off and the next call is an error."""

    name: str

    def hold(self, colour: str | None) -> None:
        """Keeps one laser on, or with None turns all off."""

    def strobe(self, fields: Sequence[Field]) -> None: ...

    def flash(self, colour: str | None, exposure: float) -> None:
        """Lights a laser, triggers the camera, and goes dark afterwards. Returns at once."""

    def trigger(self) -> None:
        """Triggers the camera under the present light; when strobing, at the next sync edge."""

    def status(self) -> Status: ...

    def close(self) -> None: ...


class Lens(Protocol):
    def focus(self, plane: int) -> None:
        """Returns once the lens is there."""


@runtime_checkable
class MotorLens(Lens, Protocol):
    """Positions are motor steps from the infinity stop."""

    def move_to(self, steps: int) -> None: ...

    def position(self) -> int: ...
