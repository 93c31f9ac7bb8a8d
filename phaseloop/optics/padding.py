"""How far a field must be padded, derived from how far its light travels sideways.

Everything here is in pixels and cycles per pixel. The method is in docs/optics.md.
"""

import math
from functools import lru_cache

import numpy as np

from phaseloop.errors import InputError
from phaseloop.kernels.fft_sizes import LONGEST, fast_length
from phaseloop.kernels.hop import CORNER, STEEPEST_SINE, Hop, LightPath, Size
from phaseloop.kernels.transfer import TAPER

_FLOAT32_TURNS = 200  # beyond, a phase computed in float32 is off by over 1e-4 rad
_RINGING_ERROR = (
    6e-3  # each axis's share of the 1.5% bound, with room for fields that are not white
)
# The solver's iris fades over 2 * _EDGE, so its ringing dies within _GUARD pixels.
_GUARD, _EDGE, _RIM = 48, 0.004, 0.006


@lru_cache(maxsize=64)
def accurate_hop(path: LightPath) -> Hop:
    """A grid on which wrapped light stays within `propagate`'s error bounds."""
    iris = path.cutoff < CORNER
    lengths = [_length_for_ringing(path, axis) if iris else path.shape[axis] for axis in (0, 1)]
    travel = None
    if math.prod(lengths) > LONGEST**2 or (path.farthest and not iris):
        # With no iris the kernel is nearly separable, and cutting it loses nothing. With one, it
        # loses the iris's edge wave, so it is the last resort.
        travel = float(_travel(path, 0)), float(_travel(path, 1))
        lengths = [2 * (_travel(path, axis) + TAPER) for axis in (0, 1)]
    elif path.farthest * path.wavelength * path.cutoff**2 / 2 > _FLOAT32_TURNS:
        travel = math.inf, math.inf
    grid = _grid(lengths)
    edge = 0.25 / max(grid)  # a quarter of a bin: hard, yet float32 and float64 agree on it
    return Hop(**vars(path), grid=grid, edge=edge, travel=travel)


def solver_hop(path: LightPath) -> Hop:
    """A tight grid. The iris is softened, and the solver keeps light off its rim, so that the
    true picture does not depend on the ringing that this grid cannot hold."""
    guard = _GUARD + math.sqrt(path.farthest * path.wavelength) / 2
    lengths, travels = [], []
    for axis in 0, 1:
        whole = max(path.shape[axis], math.ceil(path.longest_lag(axis) + path.spread + guard))
        cut = 2 * (_travel(path, axis) + TAPER) + _GUARD
        lengths.append(min(whole, cut))
        travels.append(_travel(path, axis) if cut < whole else math.inf)
    travel = (travels[0], travels[1]) if min(travels) < math.inf else None
    return Hop(**vars(path), grid=_grid(lengths), edge=_EDGE, rim=_RIM, travel=travel, piston=False)


def check_solvable(paths: list[LightPath]) -> None:
    """Refuses optics that can form no picture, or whose result could not be scored."""
    for path in paths:
        if path.resolution * max(path.shape) < 2:
            raise InputError(
                "A plane is so far from so small an SLM that its whole picture is one blur. Check "
                "the units of planes_mm, pitch_um and wavelengths_nm."
            )
        accurate_hop(path)


def _grid(lengths: list[int]) -> Size:
    if math.prod(lengths) > LONGEST**2:
        raise InputError(
            f"These optics need a grid of at least {lengths[1]}x{lengths[0]}, and the limit is "
            f"{LONGEST**2 // 10**6} million points. Check the units of pitch and distance."
        )
    return fast_length(lengths[0]), fast_length(lengths[1])


def _travel(path: LightPath, axis: int) -> int:
    """Where a kernel may be cut: past the longest lag by what tilt on the other axis adds."""
    z, steepest = (
        max(path.farthest, 1e-9),
        min(path.wavelength * min(path.cutoff, 0.5), STEEPEST_SINE),
    )
    along, across = (
        min(steepest, math.sin(math.atan(path.longest_lag(a) / z))) ** 2 for a in (axis, 1 - axis)
    )
    cosine = math.sqrt(max(1 - along - across, 1 - STEEPEST_SINE**2))
    extra = z * math.sqrt(along) * (1 / cosine - 1 / math.sqrt(1 - along))
    return path.longest_lag(axis) + math.ceil(2 * extra) + 2 * TAPER


def _length_for_ringing(path: LightPath, axis: int) -> int:
    """The shortest grid that holds the light's spread and enough of a hard iris's ringing."""
    length = max(path.shape[axis], math.ceil(path.longest_lag(axis) + path.spread) + 2)
    allowed = _RINGING_ERROR / (2 if path.cutoff > 0.5 else 1)  # then the Nyquist edge rings too
    while length < 16 * LONGEST and _wrapped_ringing(path, axis, length) > allowed:
        length += max(4, length // 50)
    return length


def _wrapped_ringing(path: LightPath, axis: int, length: int) -> float:
    """The relative error of a white field. The iris's edge wave is the defocused tail of a jinc."""
    spread, longest = path.spread, path.longest_lag(axis)
    offset = np.arange(1 - longest, longest)
    lag = length + offset  # every lag that wraps into the region
    share = np.minimum(1, (longest - np.abs(offset)) / path.region[axis])  # of pixels it reaches
    energy = ((lag - spread) ** -2.0 + (lag + spread) ** -2.0) / (
        4 * math.pi**3 * path.cutoff * lag
    )
    across = np.minimum(2 * np.sqrt(lag * (lag - spread)), path.shape[1 - axis])
    kept = math.prod(1 - spread / (2 * n) if spread < n else n / (2 * spread) for n in path.shape)
    return math.sqrt(2 * (share * energy * across).sum() / kept)
