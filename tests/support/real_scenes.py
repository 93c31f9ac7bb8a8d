"""Third-party RGB-D scenes with known depth and motion. Nothing was tuned or trained on them."""

import numpy as np
from scipy import ndimage

from phaseloop import MovingScene, synthesise
from phaseloop.analysis.moving_scene import Truth
from phaseloop.files.depth import read_depth
from phaseloop.files.pictures import read_pixels

PITCH, WAVELENGTHS, RANGE, PLANES = 6.4e-6, (640e-9, 532e-9, 473e-9), (0.5e-3, 6.8e-3), 64
SPACING = (RANGE[1] - RANGE[0]) / (PLANES - 1)
_SIDE = 384
_FILES = {  # the sign makes larger mean farther
    "piano": ("piano/im0.png", "piano/disp0GT.pfm", -1),
    "adirondack": ("adirondack/im0.png", "adirondack/disp0GT.pfm", -1),
    "tum": ("tum/color.png", "tum/depth.png", 1),
}
STILLS = tuple(_FILES)


def hologram(truth, colours=slice(None), **options):
    picture, lengths = truth.picture[..., colours], WAVELENGTHS[colours]
    return synthesise(picture, truth.depth, PITCH, lengths, RANGE, PLANES, **options)


def still(data, name):
    """Its middle, stretched over all the planes."""
    picture, depth, sign = _FILES[name]
    picture, depth = read_pixels(data / "rgbd" / picture), read_depth(data / "rgbd" / depth)
    top, left = (np.array(depth.shape) - _SIDE) // 2
    crop = np.s_[top : top + _SIDE, left : left + _SIDE]
    depth = sign * _filled(depth)[crop]
    plane = np.round((depth - depth.min()) / np.ptp(depth) * (PLANES - 1))
    return Truth(picture[crop] / 255, RANGE[0] + SPACING * plane, np.zeros((_SIDE, _SIDE, 3)))


def shifting_layers(data, name):
    """Two frames of that scene, with the nearest quarter of the next one in front. Each shifts its
    own way, by up to 6 pixels and 3 planes."""
    index, layers = STILLS.index(name), []
    for scene, low, high, share in (name, 0.4, 0.95, 1), (STILLS[index - 2], 0.05, 0.35, 0.25):
        truth = still(data, scene)
        depth = np.interp(truth.depth, RANGE, (low, high))
        layers.append(np.dstack([truth.picture, depth, depth <= np.quantile(depth, share)]))
    moving = MovingScene(
        (_SIDE, _SIDE), *RANGE, speed=6, axial_speed=3 * SPACING, seed=index, layers=layers
    )
    return moving.frame(0), moving.frame(1)


def livingroom(data, index):
    """That frame and the next, with motion from the camera's poses. It is NaN at depth holes, and
    where a pixel leaves the picture."""
    folder = data / "rgbd_video" / "livingroom"
    lines = (folder / "trajectory.log").read_text().splitlines()
    poses = [np.loadtxt(lines[5 * i + 1 : 5 * i + 5]) for i in (index, index + 1)]
    depths = [read_depth(folder / f"depth_{i}.png") / 1000 for i in (index, index + 1)]
    scale = (RANGE[1] - RANGE[0]) / (2.70 - 0.95)
    y, x = np.mgrid[:480, :640]
    z = np.where(depths[0] > 0, depths[0], np.nan)
    points = np.dstack([(x - 319.5) / 525 * z, (y - 239.5) / 525 * z, z, np.ones_like(z)])
    moved = points @ (np.linalg.inv(poses[1]) @ poses[0]).T
    u, v = (525 * moved[..., i] / moved[..., 2] + c for i, c in enumerate((319.5, 239.5)))
    motion = np.dstack([u - x, v - y, (moved[..., 2] - z) * scale])
    motion[(abs(u - 319.5) > 320) | (abs(v - 239.5) > 240)] = np.nan
    return [
        Truth(
            read_pixels(folder / f"color_{index + i}.jpg") / 255,
            RANGE[0] + (_filled(depth) - 0.95) * scale,
            motion,
        )
        for i, depth in enumerate(depths)
    ]


def _filled(depth):
    holes = ~np.isfinite(depth) | (depth <= 0)
    return depth[tuple(ndimage.distance_transform_edt(holes, None, False, True))]
