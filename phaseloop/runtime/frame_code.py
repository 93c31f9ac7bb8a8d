"""A count, written in the SLM's margin and read back from photographs.

Each of eight bits is two neighbouring cells, one bright and one dim. Where they land in the camera
is learnt by showing them, so the camera needs no registration.
"""

import math

import numpy as np
import torch
from torch import Tensor

from phaseloop.optics.encoding import Encoder
from phaseloop.optics.reconstruct import paths

BITS = 8
COUNTS = 2 ** (BITS - 1)
_DIM, _BRIGHT = 0.2, 0.8  # on the steep part of the response, where an unsettled panel shows
_NARROWEST, _WIDEST = 8, 48  # of a cell, in pixels
_BIT_TOLERANCE = 0.25
_SETTLED_SHORTFALL = 0.08  # about 5% of the last pattern


def code_of(count: int) -> int:
    """Every other Gray code. Neighbours differ in bit 0 and one other, so a frame caught half
    drawn has odd parity, and is no count at all."""
    even = 2 * (count % COUNTS)
    return even ^ even >> 1


_COUNT_OF = {code_of(count): count for count in range(COUNTS)}


def grey_frame(encoder: Encoder, intensity: Tensor | float) -> Tensor:
    """The frame that an iris turns into this intensity, which broadcasts to the SLM's size."""
    rig = encoder.rig
    y, x = torch.arange(rig.shape[0])[:, None], torch.arange(rig.shape[1])
    phase = math.pi + (1 - 2 * ((y + x) % 2)) * torch.as_tensor(intensity).sqrt().acos()
    encoder.encode_frame(phase.expand(len(rig.colours), -1, -1), frame := encoder.empty_frame())
    return frame


class Stamp:
    """Writes codes along two opposite edges, out of the reach of light that goes to the region."""

    def __init__(self, encoder: Encoder, axis: int, width: int, device: torch.device) -> None:
        rig = encoder.rig
        self._axis, self._starts = axis, (rig.shape[axis] - width, 0)
        length = rig.shape[1 - axis]
        # Bit 0, which always changes, is at the bottom right: the last place that a panel draws.
        cell = (torch.arange(length).flip(0) * BITS // length).view(
            (-1, 1, 1) if axis else (1, -1, 1)
        )
        dim, bright = grey_frame(encoder, _DIM), grey_frame(encoder, _BRIGHT)
        self._strips = [
            [
                torch.where(
                    (half >> cell // 2 ^ cell) & 1 == 1,
                    bright.narrow(axis, start, width),
                    dim.narrow(axis, start, width),
                ).to(device)
                for half in range(16)
            ]
            for start in self._starts
        ]

    @staticmethod
    def fitting(encoder: Encoder, device: torch.device) -> "Stamp | None":
        """None if the margin has no room. The encoder is on the host."""
        rig = encoder.rig
        spread = math.ceil(max(path.spread for path in paths(rig)))
        room = [(rig.shape[axis] - rig.region[axis]) // 2 - spread for axis in (0, 1)]
        axis = int(room[1] >= room[0])
        if min(room[axis], rig.shape[1 - axis] // BITS) < _NARROWEST:
            return None
        return Stamp(encoder, axis, min(room[axis], _WIDEST), device)

    def write(self, frame: Tensor, code: int) -> None:
        for strips, start, half in zip(
            self._strips, self._starts, (code % 16, code // 16), strict=True
        ):
            frame.narrow(self._axis, start, strips[half].shape[self._axis]).copy_(strips[half])


class CodeReader:
    def __init__(self, zero: np.ndarray, single_bits: list[np.ndarray]) -> None:
        """From the thumbnails of code 0, and of each bit alone."""
        changes = np.stack(single_bits) - zero
        # A bit's reading is its brightening cell less its dimming one, so stray light cancels.
        up = changes >= 0.5 * changes.max(1, keepdims=True)
        down = changes <= 0.5 * changes.min(1, keepdims=True)
        weights = up / up.sum(1, keepdims=True) - down / down.sum(1, keepdims=True)
        self._pixels = np.flatnonzero(weights.any(0))
        self._zero = zero[self._pixels]
        # Each cell also spills into its neighbours; the inverse undoes that.
        self._to_bits = np.linalg.pinv(weights @ changes.T) @ weights[:, self._pixels]

    def read(self, thumbnail: np.ndarray) -> tuple[int | None, bool]:
        """The count, if it is clear, and whether the panel had settled on it."""
        values = self._to_bits @ (thumbnail[self._pixels] - self._zero)
        strengths = 2 * np.abs(values - 0.5)
        code = sum(1 << bit for bit in range(BITS) if values[bit] > 0.5)
        if np.abs(strengths - 1).max() > 2 * _BIT_TOLERANCE or code not in _COUNT_OF:
            return None, False
        count = _COUNT_OF[code]
        moved = np.array([(code ^ code_of(count - 1)) >> bit & 1 for bit in range(BITS)], bool)
        return count, bool(strengths[moved].mean() > strengths[~moved].mean() - _SETTLED_SHORTFALL)
