"""Between phase and grey levels: the one place that knows how a panel is driven."""

import math

import numpy as np
import torch
from torch import Tensor

from phaseloop.files.calibration import Calibration
from phaseloop.files.lut import read_flatness, read_lut
from phaseloop.kernels.quantise import pack, quantise
from phaseloop.rig import Rig

_SLICES = 4096  # of a turn; fine enough that levels are rounded only once


class Encoder:
    """Three forms of one pattern:

    - phase: (wavelengths, rows, columns) radians, where pi is mid-grey;
    - levels: the same shape in uint8, as in `phase.png`, with the wavelengths in the rig's order;
    - frame: (rows, columns, 4) uint8 RGBA, as the display takes it.
    """

    def __init__(
        self, rig: Rig, device: torch.device | str = "cpu", calibration: Calibration | None = None
    ) -> None:
        """What a calibration knows of the response and the flatness replaces the rig's word."""
        self.rig, self.device, settings = rig, torch.device(device), rig.encoding
        panels = [_panel(rig, index, calibration) for index in range(len(rig.colours))]
        tables, turns, maps = zip(*panels, strict=True)
        self._tables = torch.tensor(np.stack(tables), dtype=torch.uint8, device=device)
        # (wavelengths, 256): the phase of each level.
        self.responses = torch.tensor(2 * math.pi * np.stack(turns), device=device).float()
        self.level_count = min(len(np.unique(table)) for table in tables)
        self._offsets = None
        if any(one is not None for one in maps):
            flat = np.zeros(rig.shape, np.float32)
            known = np.stack([flat if one is None else one for one in maps])
            self._offsets = torch.tensor(known, device=device)
        self._flips = settings.flip_vertical, settings.flip_horizontal
        self._in_order = (0, 1, 2) if len(tables) == 3 else (0, 0, 0)

    def encode(self, phase: Tensor) -> Tensor:
        """Phase -> levels."""
        frame = self.empty_frame()
        quantise(phase.float(), self._tables, self._offsets, self._flips, self._in_order, frame)
        return frame.permute(2, 0, 1)[: len(phase)].contiguous()

    def decode(self, levels: Tensor) -> Tensor:
        """Levels -> the light's phase. The panel's curvature undoes the flatness map."""
        pairs = zip(self.responses, self.upright(levels.to(self.device)), strict=True)
        phase, curvature = torch.stack([table[at.int()] for table, at in pairs]), self.curvature()
        return phase if curvature is None else phase + curvature

    def curvature(self) -> Tensor | None:
        """The phase that the panel's shape adds to the light, if there is a flatness map."""
        return None if self._offsets is None else self.upright(self._offsets) * (-2 * math.pi)

    def upright(self, values: Tensor) -> Tensor:
        """From the panel's orientation to the picture's."""
        return values.flip([axis - 2 for axis in (0, 1) if self._flips[axis]])

    def empty_frame(self) -> Tensor:
        return self._tables.new_empty(*self.rig.shape, 4)

    def encode_frame(self, phase: Tensor, frame: Tensor) -> None:
        """Phase -> frame, in one pass."""
        quantise(phase, self._tables, self._offsets, self._flips, self.rig.channels(), frame)

    def pack_frame(self, levels: Tensor, frame: Tensor) -> None:
        """Levels -> frame. A single channel goes to all three."""
        pack(levels, self.rig.channels() if len(levels) == 3 else (0, 0, 0), frame)

    def unpack_frame(self, frame: Tensor) -> Tensor:
        """Frame -> levels."""
        channels = self.rig.channels()
        return torch.stack([frame[..., channels.index(i)] for i in range(len(self._tables))])


def _panel(
    rig: Rig, index: int, calibration: Calibration | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """For one wavelength: the level for each slice of a turn, the turns at each level, and any
    flatness correction, in turns of the light's phase."""
    settings, colour = rig.encoding, rig.colours[index]
    flatness = calibration.flatness(colour) if calibration else None
    if settings.flatness:
        flatness = read_flatness(settings.flatness[index], rig.shape)
    if settings.states:
        table, turns = _from_states(np.array(settings.states))
    elif settings.lut:
        table, turns = from_lut(read_lut(settings.lut[index]))
    else:
        table, turns = _linear(rig.each(settings.full_turn_level or (256.0,))[index])
    sign: int = settings.sign
    table, turns = table[::sign], 0.5 + sign * (turns - 0.5)
    if calibration and (response := calibration.response(colour)) is not None:
        if (response[-1] - response[0]) * (turns[-1] - turns[0]) < 0:
            sign *= -1  # the rig's was wrong, and a vendor's map is in grey levels
        turns = response / (2 * math.pi)
        table = np.abs(turns - _slice_centres()[:, None]).argmin(1)
    return table, turns, None if flatness is None else sign * flatness


def _slice_centres() -> np.ndarray:
    return (np.arange(_SLICES) + 0.5) / _SLICES


def _linear(full_turn: float) -> tuple[np.ndarray, np.ndarray]:
    """(The level for each slice of a turn, the turns at each level.)

    A panel short of a full turn keeps its range centred, and clips what lies outside.
    """
    middle = min(full_turn, 256) / 2
    levels = np.round(middle + (_slice_centres() - 0.5) * full_turn)
    levels = levels % 256 if full_turn <= 256 else levels.clip(0, 255)
    return levels, 0.5 + (np.arange(256) - middle) / full_turn


def _from_states(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_linear`. Each state is sent as the middle of its run of levels."""
    turns = states + 0.5 - (states.min() + states.max()) / 2
    nearest = np.abs((turns - _slice_centres()[:, None] + 0.5) % 1 - 0.5).argmin(1)
    return (2 * nearest + 1) * 128 // len(states), turns[np.arange(256) * len(states) // 256]


def from_lut(lut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_linear`. A level that serves several entries has their mean phase."""
    lut = lut.round()
    used = np.unique(lut)
    turns = [np.flatnonzero(lut == level).mean() / 256 for level in used]
    entries = np.round(_slice_centres() * 256).astype(int) % 256
    return lut[entries], np.interp(np.arange(256), used, turns)
