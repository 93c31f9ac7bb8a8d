"""Solves with a loss of your own: here the middle of the picture counts the most."""

import torch

import phaseloop

rig = phaseloop.load_rig("small").only("green")
rows, columns = rig.region
scene = phaseloop.Scene.of(phaseloop.MovingScene(rig.region, 0, 1, seed=2).frame().picture)
middle = slice(rows // 3, -rows // 3), slice(columns // 3, -columns // 3)


def foveated(shown: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    errors = (shown - wanted) ** 2
    return errors[middle].mean() + 0.1 * errors.mean()


hologram = phaseloop.solve(scene, rig, phaseloop.Settings("sgd", 100, loss=foveated))
print(f"Simulated PSNR over the whole picture: {hologram.score.psnr_db[0]} dB")
