"""With ideal optics, in green."""

import runpy
import time

import numpy as np
import torch

from bench.calibration.scenes import unseen_scenes
from bench.solvers.networks import trained
from phaseloop import Pipeline, Rig, Scene, Settings, load_rig, solve
from phaseloop.benchmark.presenting import markdown
from phaseloop.files import plots
from phaseloop.optics.views import to_srgb
from tests.support.speckle import roughness, speckle_contrast

RIG = load_rig("simulated").only("green")  # its optics alone: 512x320, with 8 planes
_NAMES = "demo", "piano", "adirondack"


def side_by_side(data, out):
    ways = {
        "dpac": Settings("dpac"),
        "dpac --antialias 0.5": Settings("dpac", antialias=0.5),
        "network": Settings("network", weights=trained(RIG, out / "network", "--scenes", 200)),
        "fast": Settings(),
        "gs": Settings("gs"),
        "sgd": Settings("sgd"),
        "admm": Settings("admm"),
        "sgd --focal-stack --subframes 8 --iterations 100": Settings(
            "sgd", 100, focal_stack=True, subframes=8
        ),
    }
    scenes, rows, views = unseen_scenes(data, RIG.region), [], {}
    for name, settings in ways.items():
        pipeline, start = Pipeline(RIG, settings), time.perf_counter()
        holograms = [pipeline.solve(scenes[scene]) for scene in _NAMES]
        seconds, demo = (time.perf_counter() - start) / len(_NAMES), holograms[0]
        rough = np.mean([roughness(one.stack[0], one.target.plane) for one in holograms])
        psnrs = (f"{one.score.psnr_db[0]:.1f}" for one in holograms)
        rows.append([f"`{name}`", *psnrs, f"{rough:.3f}", f"{seconds:.1f}"])
        views[name] = to_srgb(demo.stack[:, 5, 50:250, 60:360] / demo.score.brightness[0] ** 0.5)
    figure, axes = plots.panels(len(views), 4, height=4.2)
    for panel, (name, view) in zip(axes, views.items(), strict=True):
        panel.imshow(view[0].cpu(), "gray", vmin=0, vmax=255)
        panel.set_title(name.partition(" --iterations")[0], fontsize=9)
        panel.set_axis_off()
    (out / "solvers.png").write_bytes(plots.png(figure))
    return markdown(["", *_NAMES, "Roughness", "Seconds"], rows)


def multiplexing(data, out):
    grey, rows = Scene.of(torch.full(RIG.region, 0.7)), []
    for count in 1, 8:
        stack = solve(grey, RIG, Settings("sgd", 200, random_phase=True, subframes=count)).stack[0]
        rows.append([count, *(f"{speckle_contrast(stack[plane]):.3f}" for plane in (4, 5, 7))])
    return markdown(["Subframes", "In focus", "One plane away", "Three planes away"], rows)


def few_levels(data, out):
    panels = {"16 even": {"state_turns": [i / 16 for i in range(16)]}, "PLM": {"plm": True}}
    scenes, rows = unseen_scenes(data, RIG.region), []
    for name, encoding in panels.items():
        rig = Rig.model_validate(RIG.model_dump() | {"encoding": encoding})
        pairs = [
            [solve(scenes[scene], rig, Settings(round_afterwards=late)) for late in (True, False)]
            for scene in _NAMES
        ]
        cells = (" to ".join(f"{one.score.psnr_db[0]:.1f}" for one in pair) for pair in pairs)
        rows.append([name, *cells])
    return markdown(["Levels", *_NAMES], rows)


def standard_cases(data, out):
    """`sgd` at 1080p. It needs the script that writes those cases, beside the data."""
    runpy.run_path(str(data.parent / "judge.py"))["write_cases"](out / "cases")
    rows = []
    for name in "piano", "adirondack", "market":
        folder = out / "cases" / name
        scene = Scene.read(folder / "image.png", folder / "depth.npy", "diopter")
        score = solve(scene, load_rig(folder / "rig.toml").only("green"), Settings("sgd")).score
        rows.append([name, f"{score.psnr_db[0]:.1f}", f"{score.brightness[0]:.2f}"])
    return markdown(["", "PSNR", "Brightness"], rows)
