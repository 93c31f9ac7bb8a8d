"""Photographs that are proven, optically, to be of the pattern that was asked for.

The proof is the frame code, where the camera can see one. Otherwise a marker is shown first: the
display keeps its order, so the first steady picture after the marker is the pattern.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from phaseloop.drivers.devices import MotorLens
from phaseloop.errors import DeviceError
from phaseloop.files.calibration import Calibration
from phaseloop.optics.encoding import Encoder
from phaseloop.rig import Rig
from phaseloop.runtime.darkroom import Darkroom
from phaseloop.runtime.devices import Table
from phaseloop.runtime.frame_code import BITS, COUNTS, CodeReader, Stamp, code_of, grey_frame
from phaseloop.runtime.photos import saturated_share, strongest_colour, thumbnail
from phaseloop.runtime.shutter import Shutter

_SAME, _DIFFERENT = 0.03, 0.15  # of white, at the pixel that differs most
_DRIFT = 0.6, 1.6  # of a laser's power, since the markers were photographed


@dataclass(frozen=True)
class _Learnt:
    """How the markers and the code look, in one colour at one plane."""

    looks: list[np.ndarray]
    white: float
    same: float
    reader: CodeReader | None


class Photographer:
    """Call `aim`, then `capture` or `photograph` at will, from the display's thread.

    What a calibration has measured replaces the rig's word: exposure, settling time, response and
    lens positions. It also gives the dark frame and the registration.
    """

    def __init__(self, table: Table, calibration: Calibration | None = None) -> None:
        self._table, self._calibration, self.shutter = table, calibration, Shutter(table)
        timing = calibration.stored.timing if calibration else None
        self._settle = (timing or table.rig.slm).settle_ms * 1e-3
        self.patience = max(1.0, 5 * self._settle)  # the longest that a display may take
        self._average = table.rig.camera.average if table.rig.camera else 1
        self._learnt: dict[tuple[str | None, int, bool], _Learnt] = {}
        self._frames_for = cache(partial(_proving_frames, table.rig, calibration))
        self.count = 0  # of the frames stamped
        self.reader: CodeReader | None = None
        self.by_marker = 0  # photographs that were proven the slow way

    def aim(self, colour: str | None, plane: int, coded: bool = True) -> None:
        """Focuses, and on the first visit learns how the markers and the code look there. With no
        colour, the lasers are left as they are, and frames carry every wavelength."""
        shutter = self.shutter
        self.encoder, self._markers, stamp = self._frames_for(colour)
        self._stamp = stamp if coded else None
        self.focus(self._table.rig.checked_plane(plane))
        self.darkroom = Darkroom(shutter, colour, plane, self._calibration)
        self._take = partial(shutter.take, colour) if colour else shutter.take_as_lit
        if known := self._learnt.get((colour, plane, coded)):
            self._looks, self._white, self._same = known.looks, known.white, known.same
            self.reader = known.reader
            return
        self.reader = None
        self._learn_markers(colour, plane)
        if self._stamp:
            self.reader = self._learn_code(self._stamp, grey_frame(self.encoder, 0.0))
        learnt = _Learnt(self._looks, self._white, self._same, self.reader)
        self._learnt[colour, plane, coded] = learnt

    def focus(self, plane: int) -> None:
        lens, steps = self._table.lens, self._calibration and self._calibration.stored.lens_steps
        if steps and isinstance(lens, MotorLens):
            lens.move_to(steps[plane])
        else:
            lens.focus(plane)

    def capture(self, levels: Tensor) -> np.ndarray:
        """From (1, rows, columns) levels, the photo as a data set has it: uint16, linear."""
        self.encoder.pack_frame(levels.cpu(), frame := self.encoder.empty_frame())
        return self.darkroom(self.photograph(frame))

    def capture_at(self, levels: Tensor, colour: str, plane: int) -> np.ndarray:
        """`aim`, then `capture`."""
        self.aim(colour, plane)
        return self.capture(levels)

    def again(self) -> np.ndarray:
        """Another photo of the pattern that was last proven."""
        return self.darkroom([self._take() for _ in range(self._average)])

    def photograph(self, frame: Tensor) -> list[np.ndarray]:
        """As many raw photos as the rig averages. The code is written into `frame`, on the host."""
        if self.reader and (raws := self._by_code(frame, self.reader, self._average)):
            return raws
        self.by_marker += 1
        for marker, look in zip(self._markers, self._looks, strict=True):  # it may resemble one
            self.present(marker)
            if not self._photos(lambda seen: self._distance(seen, look) < _DIFFERENT, 1):  # noqa: B023
                break
            if raws := self._steady(frame, look, self._average):
                return raws
        raise DeviceError(
            "The camera no longer shows what the SLM is sent. Check the laser, the SLM's cable and "
            "that nothing has moved, then run the command again."
        )

    def _by_code(self, frame: Tensor, reader: CodeReader, wanted: int) -> list[np.ndarray]:
        assert self._stamp
        self.count += 1
        self._stamp.write(frame, code_of(self.count))
        was_right = True

        def right(seen: np.ndarray) -> bool:
            """After a stale photo, the first with the right code may have only just settled."""
            nonlocal was_right
            before, was_right = was_right, reader.read(seen) == (self.count % COUNTS, True)
            return before and was_right

        self.present(frame)
        return self._photos(right, wanted)

    def _steady(self, frame: Tensor, before: np.ndarray, wanted: int) -> list[np.ndarray]:
        """Presents a frame. A photo counts if it is unlike `before`, and like the last one."""
        last = before

        def steady(seen: np.ndarray) -> bool:
            nonlocal last
            still, last = self._distance(seen, last) < self._same, seen
            return still and self._distance(seen, before) > _DIFFERENT

        self.present(frame)
        return self._photos(steady, wanted, expected_misses=1)

    def _photos(
        self, good: Callable[[np.ndarray], bool], wanted: int, expected_misses: int = 0
    ) -> list[np.ndarray]:
        """That many in a row with a good thumbnail, or none if they do not come in time."""
        clock, period = self._table.clock, 1 / self._table.rig.slm.refresh_hz
        raws: list[np.ndarray] = []
        deadline, misses = clock.now() + self.patience, 0
        while len(raws) < wanted:
            if good(self._look(raw := self._take())):
                raws.append(raw)
                continue
            raws, misses = [], misses + 1
            self.shutter.retakes["stale"] += misses > expected_misses
            if misses > 4 and clock.now() > deadline:
                return []
            clock.sleep(period)
        return raws

    def present(self, frame: Tensor, wait: float | None = None) -> None:
        if not self._table.display.poll():
            raise KeyboardInterrupt  # Escape, on the SLM's window
        self._table.display.present(frame)
        self._table.clock.sleep(self._settle if wait is None else wait)

    def _look(self, raw: np.ndarray) -> np.ndarray:
        return thumbnail(raw, self.shutter.black)

    def _distance(self, seen: np.ndarray, other: np.ndarray) -> float:
        gain = np.clip(np.vdot(seen, other) / max(np.vdot(other, other), 1), *_DRIFT)
        return float(np.abs(seen - gain * other).max() / max(self._white, seen.max()))

    def _learn_markers(self, colour: str | None, plane: int) -> None:
        """Nothing is known of the picture yet, so these two get the longest wait."""
        self._looks = []
        for marker in self._markers:
            self.present(marker, self.patience)
            self._looks.append(self._look(raw := self._take()))
        self._white = max(float(self._looks[1].max()), 1.0)
        noise = self._distance(self._look(self._take()), self._looks[1])
        self._same = max(_SAME, 2 * noise)
        where, mosaic = (
            f"At plane {plane}" + (f" in {colour}" if colour else ""),
            self.shutter.camera.mosaic,
        )
        if saturated_share(raw) > 0.02:
            raise DeviceError(
                f"{where}, white saturates the camera; lower exposure_ms or the laser's power."
            )
        if self._same > _DIFFERENT or self._distance(*self._looks) < 2 * _DIFFERENT:
            raise DeviceError(
                f"{where}, the camera does not show the SLM's pattern clearly. Check the "
                "laser, its polarisation, the iris and exposure_ms with `phaseloop align`."
            )
        if colour and mosaic and (seen := strongest_colour(raw, mosaic)) != colour:
            raise DeviceError(
                f"{where}, the camera sees {seen} light; check which laser is on which pin."
            )

    def _learn_code(self, stamp: Stamp, frame: Tensor) -> CodeReader | None:
        """None if the camera cannot see every bit, or cannot read them together."""
        looks = [self._looks[1]]
        for code in 0, *(1 << bit for bit in range(BITS)):
            stamp.write(frame, code)
            if not (raws := self._steady(frame, looks[-1], 1)):
                return None
            looks.append(self._look(raws[0]))
            if len(looks) > 2 and self._distance(looks[-1], looks[1]) < _DIFFERENT:
                return None
        reader = CodeReader(looks[1], looks[2:])
        return reader if all(self._by_code(frame, reader, 1) for _ in range(4)) else None


def _proving_frames(
    rig: Rig, calibration: Calibration | None, colour: str | None
) -> tuple[Encoder, tuple[Tensor, Tensor], Stamp | None]:
    """For that laser: its encoder, the two markers, and the frame code's stamp if it fits."""
    encoder = Encoder(rig.only(colour), "cpu", calibration)
    y, x = (torch.arange(length) * 7 // length % 2 * 1.0 for length in rig.shape)
    markers = grey_frame(encoder, x), grey_frame(encoder, y[:, None])
    return encoder, markers, Stamp.fitting(encoder, torch.device("cpu"))
