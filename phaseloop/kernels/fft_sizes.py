"""Chooses FFT lengths, and the thread blocks that compute them."""

import math
from dataclasses import dataclass

SMALLEST_SHARED_BYTES = 99 * 1024  # per block, on RTX cards
_OUTER = (4, 8, 10, 12, 16, 20, 24)
_MIDDLE = (2, 3, 4, 5, 6, 8, 9, 10, 12, 14, 15, 16, 18, 20, 21, 24)
_REGISTERS = 65536  # per block


@dataclass(frozen=True)
class Radices:
    """A length outer * middle * outer, done in three passes by outer * middle threads."""

    outer: int
    middle: int

    @property
    def threads(self) -> int:
        return self.outer * self.middle

    @property
    def length(self) -> int:
        return self.threads * self.outer

    @property
    def shared_bytes(self) -> int:
        return 8 * self.outer * (self.threads + 1)

    @property
    def cost(self) -> float:
        """Relative time: threads idle in a ragged middle pass, and long radices spill registers."""
        middle_pass = self.middle * math.ceil(self.outer / self.middle) / self.outer
        spill = 1 + max(0, self.outer - 16) / 16 + max(0, self.middle - 16) / 64
        warps = math.ceil(self.threads / 32) * 32 / self.threads
        return self.length * (6 + middle_pass) * spill * warps**0.5

    def lines_per_block(self, shared_limit: int) -> int:
        """Neighbouring columns that one block transforms together, so that loads fill sectors."""
        # Per thread: two lines of data and the axial frequencies; or a long middle pass.
        registers = 16 + max(8 * self.outer, 4 * self.middle)
        for lines in 4, 2:
            fits = lines * self.threads <= min(1024, _REGISTERS // registers)
            if fits and lines * self.shared_bytes <= shared_limit:
                return lines
        return 1


_FAST = [Radices(r, m) for r in _OUTER for m in _MIDDLE if m <= 2 * r]
_FAST = sorted((r for r in _FAST if r.shared_bytes <= SMALLEST_SHARED_BYTES), key=lambda r: r.cost)
# A hologram is analysed at its own size. Most warps sit out these long middle passes.
_PANELS = [Radices(6, 30), Radices(8, 20), Radices(8, 30)]  # 1080, 1280, 1920


def radices(length: int) -> Radices:
    """How the fused FFT does a length that `is_fused_length`."""
    return next(r for r in _FAST + _PANELS if r.length == length)


def is_fused_length(length: int) -> bool:
    return any(r.length == length for r in _FAST + _PANELS)


def fast_length(at_least: int) -> int:
    """The cheapest length that is long enough. They are all smooth, so they suit a CPU too."""
    beyond = 2048 * math.ceil(at_least / 2048)  # only plain PyTorch does these
    return next((r.length for r in _FAST if r.length >= at_least), beyond)


LONGEST = max(r.length for r in _FAST)
