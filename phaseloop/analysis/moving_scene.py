"""Generated scenes whose depth and motion are known: textured shapes before a background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from phaseloop.errors import InputError
from phaseloop.kernels.hop import Size
from phaseloop.optics.dead_leaves import draw_leaf, leaf_texture, smooth_noise


@dataclass(frozen=True)
class Truth:
    picture: np.ndarray  # (rows, columns, 3) amplitudes, from 0 to 1
    depth: np.ndarray  # (rows, columns), metres
    motion: np.ndarray  # (rows, columns, 3) to the next frame: pixels, pixels, metres


class MovingScene:
    """Layers that lie between `near` and `far` (metres) and shift rigidly, by at most `speed`
    pixels and `axial_speed` metres a frame. Nearer layers hide farther ones.

    `layers` replaces the generated ones. Each is (rows, columns, 5): three amplitudes; depth, from
    0 at `near` to 1 at `far`; and 1 where the layer is. The first is the background.
    """

    def __init__(
        self,
        shape: Size,
        near: float,
        far: float,
        *,
        speed: float = 4.0,
        axial_speed: float = 0.0,
        seed: int = 0,
        layers: Sequence[np.ndarray] = (),
    ) -> None:
        if min(shape) < 8 or near == far or not math.isfinite(near + far + speed + axial_speed):
            raise InputError(
                "A scene needs 8 pixels a side, two different depths and finite speeds."
            )
        if any(layer.shape != (*shape, 5) for layer in layers):
            raise InputError(f"Each layer must be {(*shape, 5)}.")
        rng = np.random.default_rng(seed)
        self._near, self._span = near, far - near
        self._layers = [layer.astype(np.float32) for layer in layers] or [
            _layer(shape, rng, index > 0) for index in range(rng.integers(2, 8))
        ]
        fastest = speed / math.sqrt(2), speed / math.sqrt(2), axial_speed / self._span
        self._velocities = rng.uniform(-1, 1, (len(self._layers), 3)) * fastest

    def frame(self, time: float = 0) -> Truth:
        rows, columns = self._layers[0].shape[:2]
        picture, motion = np.zeros((2, rows, columns, 3), np.float32)
        depth = np.full((rows, columns), np.inf, np.float32)
        for index, (layer, (vx, vy, vz)) in enumerate(
            zip(self._layers, self._velocities, strict=True)
        ):
            shift = np.array([[1, 0, vx * time], [0, 1, vy * time]])
            colour, shape = (
                cv2.warpAffine(part, shift, (columns, rows), borderMode=cv2.BORDER_REFLECT)
                for part in (layer[..., :3], layer[..., 3:])
            )
            now, then = ((shape[..., 0] + vz * t).clip(0, 1) for t in (time, time + 1))
            seen = (shape[..., 1] > 0.5) & (now < depth) if index else np.isinf(depth)
            picture[seen], depth[seen], motion[seen, :2] = colour[seen], now[seen], (vx, vy)
            motion[seen, 2] = (then - now)[seen] * self._span
        return Truth(picture, self._near + self._span * depth, motion)


def training_seeds(seed: int, count: int, most_held_out: int) -> tuple[range, range]:
    """Of the scenes to train on, and of those to validate with. They keep clear of the small seeds
    that users give."""
    first = seed * 10**7 + 10**6
    return range(first, first + count), range(first - min(most_held_out, count), first)


def _layer(shape: Size, rng: np.random.Generator, cut_out: bool) -> np.ndarray:
    """(rows, columns, 5): colour; depth, from 0 to 1; and 1 where the layer is."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    y, x = (y - shape[0] / 2) / max(*shape, 256), (x - shape[1] / 2) / max(*shape, 256)
    middle = rng.uniform(0, 0.85) if cut_out else rng.triangular(0.1, 1, 1)
    depth = middle + (rng.laplace(0, 0.3) * y + rng.laplace(0, 0.3) * x)
    depth += rng.laplace(0, 0.04) * (smooth_noise(shape, (4, 4), rng) - 0.5)
    outline = _outline(shape, rng) if cut_out else np.ones(shape)
    return np.dstack([_colours(shape, rng), depth, outline]).astype(np.float32)


def _outline(shape: Size, rng: np.random.Generator) -> np.ndarray:
    """A shape, a blob with holes, or some bars."""
    outline, kind = np.zeros(shape, np.float32), rng.uniform()
    if kind < 0.55:
        draw_leaf(outline, rng.uniform(0.1, 0.7) * max(shape), 1, rng)
    elif kind < 0.8:
        knots = int(rng.integers(3, 8))
        outline[smooth_noise(shape, (knots, knots), rng) > rng.uniform(0.55, 0.9)] = 1
    else:
        for ends in rng.uniform(-0.3, 1.3, (rng.integers(1, 4), 2, 2)) * shape[::-1]:
            start, end = ends.astype(int).tolist()
            cv2.line(outline, start, end, [1], int(rng.integers(2, 14)))
    return outline


def _colours(shape: Size, rng: np.random.Generator) -> np.ndarray:
    """From plain to busy, grey to vivid and dim to bright, with a camera's grain."""
    leaves = leaf_texture(shape, rng).astype(np.float32)
    tints = rng.normal(0, 0.3 * rng.uniform(), 3) + rng.normal(0, 0.4 * rng.uniform() ** 2, (6, 3))
    tint = np.dstack([np.interp(leaves, np.linspace(0, 1, 6), one) for one in tints.T])
    grey = 0.6 + 1.3 * rng.uniform() * (leaves - 0.6)
    grey += rng.normal(0, 0.08 * rng.uniform() ** 3, shape)
    colours = grey[..., None] * np.exp(tint) * rng.uniform(0.15, 1.3)
    colours += rng.normal(0, 0.012 * rng.uniform() ** 2, colours.shape)
    return cv2.GaussianBlur(colours, (3, 3), rng.uniform(0.2, 0.7)).clip(0, 1)
