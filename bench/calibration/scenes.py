"""Holograms of unseen RGB-D scenes, photographed on the table."""

from itertools import islice

import numpy as np
import torch

from phaseloop import Calibration, Photographer, Pipeline, Scene, Settings, open_table
from phaseloop.files import plots
from phaseloop.kernels.hop import centred
from phaseloop.optics.metrics import score
from phaseloop.optics.reconstruct import all_in_focus
from phaseloop.optics.views import to_srgb
from phaseloop.runtime.demo_scene import demo_scenes

_FILES = {
    "piano": ("rgbd/piano/im0.png", "rgbd/piano/disp0GT.pfm", "relative", 1),
    "adirondack": ("rgbd/adirondack/im0.png", "rgbd/adirondack/disp0GT.pfm", "relative", 1),
    "tum": ("rgbd/tum/color.png", "rgbd/tum/depth.png", "m", 1 / 15000),
    "livingroom": (
        "rgbd_video/livingroom/color_0.jpg", "rgbd_video/livingroom/depth_0.png", "mm", 1 / 2,
    ),
}  # fmt: skip


def unseen_scenes(data, region):
    """The demo's, and the third-party ones if `data` has them, brought within the planes' reach."""
    scenes = {"demo": next(islice(demo_scenes(region, 1, torch.device("cpu")), 1, None))}
    for name, (picture, depth, unit, scale) in _FILES.items() if data else ():
        scenes[name] = Scene.read(data / picture, data / depth, unit, depth_scale=scale)
    return scenes


def photographed(capture, hologram, rig):
    """As a hologram's stack, in green."""
    stack = np.stack([capture(hologram.levels, "green", p) for p in range(rig.plane_count)])
    return torch.tensor(stack[(None, ..., *centred(rig.region, rig.shape))] * 1.0).sqrt().float()


def captured_scores(rig, measured, ways, scenes):
    """`ways` maps names to settings. Returns each one's scores by scene, and a picture of the
    demo scene. The camera is always the calibrated one."""
    scores, views = {}, {}
    with open_table(rig) as table:
        capture = Photographer(table, Calibration(measured, rig)).capture_at
        for name, options in ways.items():
            settings = Settings(**options)
            pipeline = Pipeline(rig, settings, capture if settings.solver == "citl" else None)
            scores[name] = []
            for scene in scenes.values():
                hologram = pipeline.solve(scene)
                target = hologram.target.amplitude.cpu()
                stack = photographed(capture, hologram, rig)
                shown = all_in_focus(stack, hologram.target.plane.cpu())
                scores[name].append(score(shown, target))
                views.setdefault("Target", target)
                views.setdefault(name, shown * (shown * target).sum() / shown.square().sum())
    figure, axes = plots.panels(len(views))
    for panel, (name, view) in zip(axes, views.items(), strict=True):
        panel.imshow(to_srgb(view)[0], "gray", vmin=0, vmax=255)
        panel.set_title(name.replace("`", ""), fontsize=10)
        panel.set_axis_off()
    return scores, plots.png(figure)
