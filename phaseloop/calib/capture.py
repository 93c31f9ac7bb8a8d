"""Photographs patterns at every plane, into a data set."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phaseloop.files.calibration import Calibration
from phaseloop.files.dataset import DataSet, Pattern
from phaseloop.files.patterns import read_pattern
from phaseloop.files.threads import read_ahead, write_behind
from phaseloop.optics.encoding import Encoder
from phaseloop.rig import Rig
from phaseloop.runtime.darkroom import Darkroom
from phaseloop.runtime.devices import Table
from phaseloop.runtime.photographer import Photographer
from phaseloop.runtime.photos import saturated_share

Shot = tuple[int, Pattern]  # the plane, and what is shown


@dataclass
class Tally:
    captured: int = 0
    saturated: int = 0  # captures with over 0.1% of their pixels at full scale
    by_marker: int = 0
    retakes: Counter[str] = field(default_factory=Counter)

    def add(self, saturated: bool) -> None:
        self.captured += 1
        self.saturated += saturated


def setup_of(rig: Rig, colours: list[str], calibration: Calibration | None) -> dict[str, Any]:
    """What a data set's photographs depend on: not ports, monitors, waits or injected faults."""
    keys = {
        "slm": {"width", "height", "pitch_um"},
        "optics": True,
        "encoding": {"sign", "full_turn_level", "flip_horizontal", "flip_vertical"},
        "camera": {"exposure_ms", "gain_db", "average"},
        "lens": {"plane_steps"},
        "simulation": {
            "seed",
            "flaws",
            "camera_width",
            "camera_height",
            "camera_colour",
            "camera_orientation",
        },
    }
    setup = rig.model_dump(mode="json", include=keys)  # type: ignore[arg-type]
    return setup | {
        f"{c}_registration": calibration and _view_digest(calibration, c) for c in colours
    }


def _view_digest(calibration: Calibration, colour: str) -> str:
    view = (
        calibration.laser(colour).exposure,
        calibration.registration(colour),
        calibration.stored.lens_steps,
    )
    return hashlib.sha256(repr(view).encode()).hexdigest()


def remaining_shots(
    rig: Rig, patterns: list[Pattern], planes: list[int], dataset: DataSet
) -> list[Shot]:
    """In the order that moves the lens least: one sweep, from far to near."""
    steps = rig.lens.plane_steps if rig.lens else rig.optics.planes_diopters
    shots = [
        (plane, pattern) for plane in sorted(planes, key=steps.__getitem__) for pattern in patterns
    ]
    return [shot for shot in shots if not dataset.capture_path(shot[1], shot[0]).exists()]


def capture(
    table: Table,
    shots: list[Shot],
    dataset: DataSet,
    tally: Tally,
    on_capture: Callable[[], None],
    calibration: Calibration | None = None,
) -> None:
    """Patterns are read ahead and photos written behind. However it ends, those taken are saved."""
    photographer = Photographer(table, calibration)
    tally.retakes = photographer.shutter.retakes

    def save(shot: Shot, levels: np.ndarray, raws: list[np.ndarray], darkroom: Darkroom) -> bool:
        dataset.add(shot[1], levels, shot[0], darkroom(raws))
        return saturated_share(raws[0]) > 0.001

    with write_behind(tally.add, threads=1) as write:  # two could write one pattern's file at once
        for (plane, colour), group in groupby(shots, lambda shot: (shot[0], shot[1].colour)):
            photographer.aim(colour, plane)
            read = partial(_read, photographer.encoder)
            for pattern, levels, frame in read_ahead(read, [p for _, p in group], 1):
                raws = photographer.photograph(frame)
                write(partial(save, (plane, pattern), levels, raws, photographer.darkroom))
                tally.by_marker = photographer.by_marker
                on_capture()
    table.lasers.hold(None)


def _read(encoder: Encoder, pattern: Pattern) -> tuple[Pattern, np.ndarray, Tensor]:
    levels, frame = read_pattern(pattern.file, encoder.rig), encoder.empty_frame()
    encoder.pack_frame(torch.from_numpy(levels), frame)
    return pattern, levels, frame
