"""Small rigs, scenes and files."""

import json
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

from phaseloop import Calibration, Rig
from phaseloop.cli import main
from phaseloop.drivers.display import Headless
from phaseloop.models.catalogue import blueprint_of
from phaseloop.models.physical import Physical
from phaseloop.runtime.demo_scene import demo_scenes

STORED = Path(__file__).parents[1] / "stored"
CPU = torch.device("cpu")
RGB_NM = [636.4, 517.7, 440.8]


class Screen(Headless):
    """Keeps what it is shown."""

    def __init__(self, on_frame=lambda count: None):
        self.frames, self._on_frame = [], on_frame

    def present(self, frame):
        self.frames.append(frame.permute(2, 0, 1)[:3].cpu().clone())
        self._on_frame(len(self.frames))

    def shades(self):
        return [int(frame[0, 0, 0]) for frame in self.frames]


def rig_data(
    shape=(72, 96),
    region=(60, 80),
    planes_mm=(0, 1.1, 2.1),
    slm=None,
    encoding=None,
    devices=None,
    **optics,
):
    count = len(np.atleast_2d(planes_mm)[0])
    optics = {
        "wavelengths_nm": [517.7],
        "planes_mm": np.array(planes_mm, float).tolist(),
        "planes_diopters": np.linspace(0, 2, count).tolist(),
        "aperture": 0.707,
        "roi_height": region[0],
        "roi_width": region[1],
    } | optics
    return {
        "slm": {"height": shape[0], "width": shape[1], "pitch_um": 6.4} | (slm or {}),
        "optics": {key: value for key, value in optics.items() if value is not None},
        "encoding": encoding or {},
        **(devices or {}),
    }


def table_options(planes=2, colours=1, without=(), camera=None, arduino=None, **simulation):
    """For `make_rig` and `write_rig`: a tiny simulated table with every device."""
    devices = {
        "camera": camera or {},
        "arduino": arduino or {},
        "lens": {"plane_steps": [100 * plane for plane in range(planes)]},
        "simulation": {"camera_width": 128, "camera_height": 128} | simulation,
    }
    return {
        "shape": (80, 96),
        "region": (64, 56),
        "planes_mm": np.linspace(0.2, 1.5, planes),
        "wavelengths_nm": RGB_NM if colours == 3 else [517.7],
        "devices": {name: keys for name, keys in devices.items() if name not in without},
    }


def make_rig(*arguments, **options):
    return Rig.model_validate(rig_data(*arguments, **options))


def write_rig(path, *arguments, **options):
    lines = []
    for table, keys in rig_data(*arguments, **options).items():
        lines += [f"[{table}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    path.write_text("\n".join(lines) + "\n")
    return path


def flawed_model(rig, folder, device=CPU):
    """A green `physical` model with every flaw drawn at random."""
    model = Physical(blueprint_of(Calibration(folder, rig, extend=True), "green", device))
    draws = torch.Generator().manual_seed(0)
    for parameter in model.requires_grad_(False).parameters():
        parameter += 0.2 * torch.randn(parameter.shape, generator=draws)
    model.crosstalk.widths += 0.7
    return model.to(device)


def scene(size=(60, 80)):
    return next(demo_scenes(size, 1, CPU))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def load(path):
    """(channels, rows, columns)"""
    with Image.open(path) as image:
        return np.atleast_3d(np.array(image)).transpose(2, 0, 1)


def write_video(path, frames, fps=25):
    """Lossless."""
    source, stored = ("rgb24", "bgr0") if frames[0].ndim == 3 else ("gray16le", "gray16le")
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", fps)
        codec = stream.codec_context
        (codec.height, codec.width), codec.pix_fmt = frames[0].shape[:2], stored
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, source)))
        container.mux(stream.encode())
    return path


def phaseloop(*arguments):
    """Runs a command in this process, and returns its exit status."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "argv", ["phaseloop", *map(str, arguments)])
        patch.setattr("signal.signal", lambda *_: None)
        main()
    return ended.value.code


def report(folder):
    return json.loads((folder / "report.json").read_text())
