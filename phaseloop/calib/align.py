"""First light: one laser, one test pattern at one plane, and what the camera makes of it."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from phaseloop.calib.patterns import TEST_PATTERNS, pattern_phase
from phaseloop.drivers.devices import MotorLens
from phaseloop.errors import InputError
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.scene import Scene
from phaseloop.runtime.devices import Table
from phaseloop.runtime.lights import Lights
from phaseloop.runtime.photos import for_the_eye, saturated_share
from phaseloop.runtime.shutter import Shutter
from phaseloop.solvers.pipeline import Pipeline
from phaseloop.solvers.settings import Settings

ALIGNMENT_PATTERNS = ("crosshair", "chart", *TEST_PATTERNS)
KEYS = "Arrows: plane.  P: pattern.  - and =: exposure.  [ and ]: lens.  Esc ends."
_NUDGE = 5  # motor steps


class Alignment:
    """For a table with one laser. `press` changes what is shown, and `look` photographs it."""

    def __init__(
        self, table: Table, lights: Lights, pattern: str, plane: int, device: str | None
    ) -> None:
        self._table, self._lights, self._device = table, lights, device
        self.pattern, self.plane = pattern, plane
        self._shutter = Shutter(table) if table.camera else None
        self._saturated = self._peak = 0.0
        self._steps: int | None = None
        self._show()
        lights.on()
        if not table.controller:
            table.lasers.hold(table.rig.colours[0])

    def press(self, key: str) -> None:
        table = self._table
        if key in ("up", "down"):
            self.plane = min(
                max(self.plane + (1 if key == "up" else -1), 0), table.rig.plane_count - 1
            )
            self._show()
        elif key == "p":
            self.pattern = ALIGNMENT_PATTERNS[
                ALIGNMENT_PATTERNS.index(self.pattern) + 1 - len(ALIGNMENT_PATTERNS)
            ]
            self._show()
        elif key in ("-", "=") and table.camera:
            table.camera.set_exposure(table.camera.exposure * (2 if key == "=" else 0.5))
        elif key in ("[", "]") and isinstance(table.lens, MotorLens):
            table.lens.move_to(max(0, table.lens.position() + (_NUDGE if key == "]" else -_NUDGE)))
            self._steps = table.lens.position()

    def look(self) -> np.ndarray | None:
        """The camera's view, (3, rows, columns) uint8; None if there is no camera."""
        self._lights.check()
        self._table.display.present(self._frame)  # in case another window has passed over it
        if not self._shutter:
            return None
        raw = self._shutter.take_as_lit()
        self._saturated, self._peak = saturated_share(raw), raw.max() / 65535
        return for_the_eye(raw, self._shutter.black, self._shutter.camera.mosaic)

    def status(self) -> str:
        parts = [f"{self._table.rig.colours[0]} {self.pattern} at plane {self.plane}"]
        if self._steps is not None:
            parts.append(f"lens at step {self._steps}")
        if self._shutter:
            parts.append(
                f"exposure {self._shutter.camera.exposure * 1e3:.4g} ms, peak {self._peak:.0%}"
            )
        if self._saturated > 0.0005:
            parts.append(f"SATURATED: {self._saturated:.1%} of pixels")
        return ", ".join(parts)

    def _show(self) -> None:
        table, encoder = self._table, Encoder(self._table.rig)
        self._frame: Tensor = encoder.empty_frame()
        if self.pattern in TEST_PATTERNS:
            encoder.encode_frame(pattern_phase(self.pattern, table.rig), self._frame)
        else:
            pipeline = Pipeline(table.rig, Settings(device=self._device, plane=self.plane))
            pipeline.solver.begin(
                pipeline.targets(Scene.of(_drawing(self.pattern, table.rig.region)))
            )
            pipeline.solver.iterate(8)
            encoder.encode_frame(pipeline.solver.phase.cpu(), self._frame)
        table.display.present(self._frame)
        if isinstance(table.lens, MotorLens):  # a person turns the lens while they watch
            table.lens.focus(self.plane)
            self._steps = table.lens.position()
        table.clock.sleep(table.rig.slm.settle_ms * 1e-3)


def check_pattern_name(name: str) -> None:
    if name not in ALIGNMENT_PATTERNS:
        raise InputError(
            f"There is no pattern {name!r}; choose from {', '.join(ALIGNMENT_PATTERNS)}."
        )


def _drawing(name: str, size: tuple[int, int]) -> np.ndarray:
    """Both have a frame, and an F at the top left that shows any flip."""
    (rows, columns), unit = size, max(1, min(size) // 16)
    image = Image.new("L", (columns, rows))
    pen, line = ImageDraw.Draw(image), max(3, unit // 8)
    pen.rectangle((0, 0, columns - 1, rows - 1), outline=230, width=line)
    pen.text((unit, unit // 2), "F", 230, ImageFont.load_default(4 * unit))
    x, y = columns // 2, rows // 2
    if name == "crosshair":
        pen.line((x, 0, x, rows), 230, line)
        pen.line((0, y, columns, y), 230, line)
        pen.circle((x, y), 4 * unit, outline=230, width=line)
        return np.array(image)
    pixels = np.array(image)
    down, across = np.mgrid[-y : rows - y, -x : columns - x]
    spokes = np.sin(24 * np.arctan2(down, across)) > 0  # a Siemens star is sharp only in focus
    pixels[spokes & (np.hypot(down, across) < 6 * unit)] = 230
    return pixels
