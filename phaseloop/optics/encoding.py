"""Between phase and grey levels: the one place that knows how a panel is driven."""

import math

import numpy as np
import torch
from torch import Tensor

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

    def __init__(self, rig: Rig, device: torch.device | str = "cpu") -> None:
        self._rig, settings = rig, rig.encoding
        if settings.lut:
            responses = [_from_lut(read_lut(path)) for path in settings.lut]
        else:
            responses = [_linear(level) for level in rig.each(settings.full_turn_level or (256.0,))]
        tables, turns = (np.stack(part) for part in zip(*responses, strict=True))
        self._tables = torch.tensor(
            tables[:, :: settings.sign].copy(), dtype=torch.uint8, device=device
        )
        self._turns = torch.tensor(
            0.5 + settings.sign * (turns - 0.5), dtype=torch.float32, device=device
        )
        self._offsets = None
        if settings.flatness:
            maps = np.stack([read_flatness(path, rig.shape) for path in settings.flatness])
            self._offsets = torch.tensor(settings.sign * maps, device=device)
        self._flips = settings.flip_vertical, settings.flip_horizontal
        self._in_order = (0, 1, 2) if len(tables) == 3 else (0, 0, 0)

    def encode(self, phase: Tensor) -> Tensor:
        """Phase -> levels."""
        frame = self.empty_frame()
        quantise(phase.float(), self._tables, self._offsets, self._flips, self._in_order, frame)
        return frame.permute(2, 0, 1)[: len(phase)].contiguous()

    def decode(self, levels: Tensor) -> Tensor:
        """Levels -> the light's phase. The panel's curvature undoes the flatness map."""
        pairs = zip(self._turns, levels.to(self._turns.device), strict=True)
        turns = torch.stack([table[level.int()] for table, level in pairs])
        if self._offsets is not None:
            turns -= self._offsets
        return 2 * math.pi * turns.flip([axis + 1 for axis in (0, 1) if self._flips[axis]])

    def empty_frame(self) -> Tensor:
        return self._tables.new_empty(*self._rig.shape, 4)

    def encode_frame(self, phase: Tensor, frame: Tensor) -> None:
        """Phase -> frame, in one pass."""
        quantise(phase, self._tables, self._offsets, self._flips, self._rig.channels(), frame)

    def pack_frame(self, levels: Tensor, frame: Tensor) -> None:
        """Levels -> frame. A single channel goes to all three."""
        pack(levels, self._rig.channels() if len(levels) == 3 else (0, 0, 0), frame)

    def unpack_frame(self, frame: Tensor) -> Tensor:
        """Frame -> levels."""
        channels = self._rig.channels()
        return torch.stack([frame[..., channels.index(i)] for i in range(len(self._tables))])


def _slice_centres() -> np.ndarray:
    return (np.arange(_SLICES) + 0.5) / _SLICES


def _linear(full_turn: float) -> tuple[np.ndarray, np.ndarray]:
    """(The level for each slice of a turn, the turns at each level.)

    A panel short of a full turn keeps its range centred, and clips what lies outside.
    """
    middle = min(full_turn, 256) / 2
    levels = np.round(middle + (_slice_centres() - 0.5) * full_turn)
    levels = levels % 256 if full_turn == 256 else levels.clip(0, 255)
    return levels, 0.5 + (np.arange(256) - middle) / full_turn


def _from_lut(lut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_linear`. A level that serves several entries has their mean phase."""
    lut = lut.round()
    used = np.unique(lut)
    turns = [np.flatnonzero(lut == level).mean() / 256 for level in used]
    entries = np.round(_slice_centres() * 256).astype(int) % 256
    return lut[entries], np.interp(np.arange(256), used, turns)
