"""The warm start, at 1080p in green."""

import cv2
import numpy as np

from bench.calibration.scenes import unseen_scenes
from phaseloop import Pipeline, Scene, Settings, load_rig
from phaseloop.benchmark.presenting import markdown


def livingroom(data):
    folder = data / "rgbd_video" / "livingroom"
    files = [(folder / f"color_{i}.jpg", folder / f"depth_{i}.png") for i in range(5)]
    return [Scene.read(*pair, "mm", depth_scale=1 / 2) for pair in files]


def panned(scene, region, step, count):
    """Enlarged past the region, and moved by `step` of its pixels a frame."""
    zoom, picture = 1.1 * region[1] / scene.picture.shape[1], scene.picture.numpy()
    depth = np.nan_to_num(scene.depth.numpy(), posinf=np.nan)
    depth = 2.17 * (depth - np.nanmin(depth)) / (np.nanmax(depth) - np.nanmin(depth))
    for time in range(count):
        move = np.hstack([zoom * np.eye(2), -time * np.array(step)[:, None]])
        parts = (picture, cv2.INTER_CUBIC), (depth, cv2.INTER_NEAREST)
        moved = [cv2.warpAffine(part, move, region[::-1], flags=way) for part, way in parts]
        yield Scene.of(*moved, "diopter")


def warm_start(data, out):
    rig = load_rig("paper-vr").only("green")
    stills, whale = unseen_scenes(data, rig.region), data / "flow" / "rubberwhale"
    clips = {
        "piano, panned by (3.4, 1.3) pixels": list(
            panned(stills["piano"], rig.region, (3.4, 1.3), 8)
        ),
        "livingroom": livingroom(data),
        "RubberWhale, with no depth": [Scene.read(file) for file in sorted(whale.glob("*.png"))],
        "A cut at every frame": list(stills.values()),
    }
    rows = []
    for name, scenes in clips.items():
        cold, warm = (
            np.array([pipeline.solve(one, follows=True).score.psnr_db[0] for one in scenes])[1:]
            for pipeline in (Pipeline(rig, Settings(iterations=4, cold=c)) for c in (True, False))
        )
        best = Pipeline(rig).solve(scenes[-1]).score.psnr_db[0] - cold[-1]
        gains = (warm - cold).mean(), (warm - cold).min(), warm[-1] - cold[-1], best
        rows.append([name, f"{cold.mean():.1f}", *(f"{gain:+.2f}" for gain in gains)])
    return markdown(["", "Cold", "Warm: mean", "worst", "last frame", "32 cold, last frame"], rows)
