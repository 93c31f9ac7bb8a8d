"""Generated scenes to train on, where the user has no pictures to give."""

import cv2
import numpy as np

from phaseloop.kernels.hop import Size
from phaseloop.optics.scene import Scene


def dead_leaves(size: Size, rng: np.random.Generator) -> Scene:
    """Grey, with a few layers of depth."""
    picture = leaf_texture(size, rng)
    y, x = np.meshgrid(np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1]), indexing="ij")
    depth = (rng.uniform(-1, 1) * y + rng.uniform(-0.5, 0.5) * x).astype(np.float32)
    for _ in range(rng.integers(1, 7)):
        draw_leaf(depth, rng.uniform(0.1, 0.35) * max(size), rng.uniform(-1, 1), rng)
    return Scene.of(picture, depth, "relative")


def leaf_texture(size: Size, rng: np.random.Generator) -> np.ndarray:
    """Shaded shapes of every size that hide one another, which has the statistics of
    photographs. From 0 to 1."""
    rows, columns = size
    picture: np.ndarray = np.full((2 * rows, 2 * columns), rng.uniform(), np.float32)
    smallest = max(size) * 10 ** rng.uniform(-2, -1)
    radii = (smallest / np.sqrt(rng.uniform(1e-3, 1, int(rng.integers(60, 900))))).clip(1)
    for radius in np.sort(radii.clip(max=max(size)))[::-1]:
        draw_leaf(picture, radius, rng.uniform(), rng)
    picture = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    shade = smooth_noise(size, (3, 4), rng)
    return (picture + rng.uniform() * (shade - picture)).clip(0, 1) ** rng.uniform(0.6, 1.8)


def smooth_noise(size: Size, knots: Size, rng: np.random.Generator) -> np.ndarray:
    """From about 0 to 1."""
    return cv2.resize(rng.uniform(size=knots), size[::-1], interpolation=cv2.INTER_CUBIC)


def draw_leaf(canvas: np.ndarray, radius: float, value: float, rng: np.random.Generator) -> None:
    centre = (rng.uniform(size=2) * canvas.shape[::-1]).tolist()
    box = centre, (2 * radius, 2 * radius * rng.uniform(0.15, 1)), rng.uniform(0, 180)
    if rng.uniform() < 0.5:
        cv2.ellipse(canvas, box, [value], -1)
    else:
        cv2.fillConvexPoly(canvas, cv2.boxPoints(box).round().astype(np.int32), [value])
