"""The paper's Table 1 and Fig. 6."""

import math
import shutil
import time

import numpy as np
import torch

from bench.calibration.rigs import HELD_OUT, SINGLE
from phaseloop import Calibration, Photographer, fit_table, load_model, open_table
from phaseloop.files import plots
from phaseloop.files.calibration import MANIFEST
from phaseloop.kernels.hop import centred

NAMES = {
    "asm": "ASM", "hil": "HIL", "nh": "NH", "propcnn": "propCNN", "cnnprop": "CNNprop",
    "cnnpropcnn": "CNNpropCNN", "physical": "`physical`",
}  # fmt: skip


def fitted(rig, measured, folder, fit):
    """Fits a copy of the calibration `measured`. Returns the scores and the seconds."""
    if not (folder / MANIFEST).exists():
        shutil.copytree(measured, folder, ignore=shutil.ignore_patterns("dataset"))
    began = time.perf_counter()
    scores = fit_table(measured / "dataset", rig, folder, fit).laser("green").model.scores
    return scores, time.perf_counter() - began


def gradient_picture(rig, measured, folders, photos=256):
    """The change of intensity when the middle 3x3 pixels of a flat pattern move by half a turn.
    Returns the PNG, and each model's correlation with the photographed change."""
    calibration = Calibration(measured, rig)
    response = calibration.response("green")
    flat, moved = (int(np.abs(response - phase).argmin()) for phase in (math.pi / 2, 1.5 * math.pi))
    patterns = torch.full((2, *rig.shape), flat, dtype=torch.uint8)
    patterns[(1, *centred((3, 3), rig.shape))] = moved
    window = tuple(min(64, length) for length in rig.region)
    with open_table(rig) as table:
        photographer, seen = Photographer(table, calibration), []
        for levels in patterns:
            photographer.capture_at(levels[None], "green", SINGLE)
            mean = np.mean([photographer.again() for _ in range(photos)], 0)
            seen.append(mean[centred(window, rig.shape)])
    changes = {"Photographed": (seen[1] - seen[0]) / seen[0].mean()}
    for name, folder in folders.items():
        model = load_model(Calibration(folder, rig), "green")
        before, after = (
            model.photograph(levels, [SINGLE])[0][centred(window, rig.region)] ** 2
            for levels in patterns
        )
        changes[name] = ((after - before) / before.mean()).numpy()
    likeness = {
        name: np.corrcoef(change.ravel(), changes["Photographed"].ravel())[0, 1]
        for name, change in changes.items()
    }
    figure, axes = plots.panels(len(changes), 4)
    limit = np.abs(changes["Photographed"]).max()
    for panel, (name, change) in zip(axes, changes.items(), strict=True):
        plots.picture(panel, change, name.strip("`"), "RdBu", vmin=-limit, vmax=limit)
    return plots.png(figure), likeness


def training_regimes(single_epochs, multi_epochs):
    return {
        "single": {"planes": (SINGLE,), "hold_out": HELD_OUT, "epochs": single_epochs},
        "multi": {"hold_out": HELD_OUT, "epochs": multi_epochs},
    }
