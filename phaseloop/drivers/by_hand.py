"""What a person does on a table that lacks an Arduino or a motorised lens."""

import sys
from collections.abc import Callable

from phaseloop.errors import InputError
from phaseloop.rig import Rig

Prompt = Callable[[str], None]


def ask_on_terminal(request: str) -> None:
    print(f"\a{request}, then press Enter. ", end="", file=sys.stderr, flush=True)
    if not sys.stdin or not sys.stdin.readline():
        raise InputError(f"This rig needs a person at the terminal: {request}.")


class HandLens:
    """A `Lens`."""

    def __init__(self, rig: Rig, prompt: Prompt) -> None:
        self._diopters, self._prompt = rig.optics.planes_diopters, prompt
        self.plane = 0 if rig.plane_count == 1 else None

    def focus(self, plane: int) -> None:
        if plane != self.plane:
            self._prompt(f"Focus the camera on plane {plane} ({self._diopters[plane]:g} diopters)")
            self.plane = plane


class HandLasers:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self.lit: str | None = "unknown"

    def hold(self, colour: str | None) -> None:
        if colour != self.lit:
            self._prompt(
                f"Switch on only the {colour} laser" if colour else "Switch off all lasers"
            )
            self.lit = colour
