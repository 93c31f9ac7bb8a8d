"""What the frame loop needs of a display."""

from typing import Protocol

from torch import Tensor


class Display(Protocol):
    name: str
    vsync_period: float | None  # measured; None if presenting does not wait for the refresh

    @property
    def transport(self) -> str:
        """How frames reach it, for reports."""

    def present(self, frame: Tensor) -> None:
        """Shows (rows, columns, 4) uint8 RGBA, and returns once it is on the screen."""

    def poll(self) -> bool:
        """Handles events. False once the user asks to stop; an error if the display is lost."""


class Headless:
    """No screen: frames are made and paced, and go nowhere."""

    name = "headless"
    transport = "none"
    vsync_period: float | None = None

    def present(self, frame: Tensor) -> None:
        pass

    def poll(self) -> bool:
        return True
