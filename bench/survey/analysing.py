"""Depth and motion from colour holograms of many sizes."""

from functools import partial

import numpy as np

from bench import recovering
from bench.recovering import PITCH, RANGE, WAVELENGTHS
from bench.survey import command
from phaseloop import motion, recover
from phaseloop.benchmark.rows import median_seconds
from phaseloop.kernels.backend import choose_device

PLANES, SECONDS = 32, 1
SHAPES = {"256x256": (256, 256), "1283x721": (721, 1283), "1080p": (1080, 1920), "4K": (2160, 3840)}


def measure(name, folder):
    hologram = recovering.hologram(SHAPES[name], PLANES, device := choose_device())
    timed = partial(median_seconds, device=device, seconds=SECONDS)
    np.save(file := folder / "hologram.npy", hologram.numpy())
    lengths = ",".join(f"{1e9 * length:g}" for length in WAVELENGTHS)
    optics = "--pitch-um", 1e6 * PITCH, "--wavelengths-nm", lengths, "--planes", PLANES
    optics += "--z-mm", ":".join(str(1e3 * z) for z in RANGE)
    found = recover(hologram, RANGE, PLANES, "glvn")
    return {
        "`glvn`": timed(partial(recover, hologram, RANGE, PLANES, "glvn")),
        "plain PyTorch": timed(partial(recovering.plain_glvn, hologram, PLANES)),
        "Bare FFTs": timed(recovering.bare_transforms(hologram, PLANES)),
        "`semi-global`": timed(partial(recover, hologram, RANGE, PLANES)),
        "`phaseloop depth`": command.run(folder, "depth", file, *optics)[0],
        "Motion": timed(partial(motion, found, found)),
    }
