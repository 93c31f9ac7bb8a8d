"""The checks of `doctor`. Each returns what it found, or raises an error that has the remedy."""

import time
from contextlib import AbstractContextManager

import torch

from phaseloop.errors import DeviceError
from phaseloop.kernels.backend import choose_device, gpu_advice, runs_triton
from phaseloop.optics.encoding import Encoder
from phaseloop.rig import Rig, load_rig
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.runtime.devices import Table
from phaseloop.runtime.shutter import Shutter
from phaseloop.solvers import remarks
from phaseloop.solvers.pipeline import Pipeline
from phaseloop.solvers.settings import Settings
from phaseloop.table import open_table

_AGREEMENT_DB = 0.2
_SYNC_SECONDS = 0.5


def _encoding(rig: Rig) -> str:
    Encoder(rig)
    return f"{rig.shape[1]}x{rig.shape[0]}, {', '.join(rig.colours)}, {rig.plane_count} planes"


def _gpu(rig: Rig) -> str:
    if advice := gpu_advice():
        raise DeviceError(advice)
    device = choose_device()
    if device.type != "cuda":
        return "no NVIDIA GPU, so the CPU is used"
    missing = "; Triton is missing, so plain PyTorch makes targets and grey levels"
    return torch.cuda.get_device_name(device) + ("" if runs_triton(device) else missing)


def _kernels(rig: Rig) -> str:
    """Solves one small frame on the default processor, and compares a GPU's with the CPU's."""
    small = load_rig("small")
    scene = next(demo_scenes(small.region, 1, torch.device("cpu")))
    pipeline = Pipeline(small, Settings(iterations=4))
    psnr = pipeline.solve(scene).score.psnr_db[1]
    found = f"{remarks.kernels(pipeline)['transforms']} solved a test frame to {psnr:.1f} dB"
    if pipeline.device.type == "cuda":
        plain = Pipeline(small, Settings(iterations=4, device="cpu")).solve(scene).score.psnr_db[1]
        if not abs(psnr - plain) < _AGREEMENT_DB:
            raise DeviceError(f"{found}, but the CPU to {plain:.1f}. Use --backend torch.")
    return found


def _monitors(rig: Rig) -> str:
    if rig.simulation:
        return "the SLM is simulated"
    from phaseloop.drivers import monitors

    with monitors.window_system():
        found = monitors.list_monitors()
        slm = monitors.choose_monitor(found, rig.slm.monitor, rig.screen)
        monitors.check_gamma(slm)
    return f"the SLM is {slm.name}, of {', '.join(map(str, found))}"


def _devices(rig: Rig, camera: bool) -> AbstractContextManager[Table]:
    """Without the SLM, so that each device can be checked while another is missing."""
    return open_table(rig, camera=camera, slm=False, live=True, prompt=lambda request: None)


def _arduino(rig: Rig) -> str:
    if not rig.arduino:
        return "none in the rig, so lasers are switched by hand"
    with _devices(rig, camera=False) as table:
        assert table.controller
        before = table.controller.status().syncs
        time.sleep(_SYNC_SECONDS)
        rate = (table.controller.status().syncs - before) % 65536 / _SYNC_SECONDS
    if (
        rig.slm.panel == "sequential"
        and len(rig.colours) > 1
        and not 0.8 < rate / rig.slm.refresh_hz < 1.2
    ):
        raise DeviceError(
            f"Pin 2 sees {rate:.0f} sync pulses a second, not {rig.slm.refresh_hz:g}. Wire it "
            "to the SLM's once-a-frame output, or set panel to mono."
        )
    return f"{table.controller.name}, {rate:.0f} sync pulses a second"


def _lens(rig: Rig) -> str:
    if not rig.lens:
        return "none in the rig, so focus is set by hand"
    with _devices(rig, camera=False) as table:
        for plane in range(rig.plane_count):
            table.lens.focus(plane)
    return f"it reached all {rig.plane_count} planes"


def _camera(rig: Rig) -> str:
    if not rig.camera:
        return "none in the rig"
    with _devices(rig, camera=True) as table:
        shutter = Shutter(table)
        rows, columns = shutter.take(None).shape
    if table.controller and shutter.black > 0.1 * 65535:
        raise DeviceError(
            "It sees light with the lasers off; darken the room, and check that a low pin "
            "turns each laser off."
        )
    trigger = "hardware" if rig.hardware_trigger else "software"
    kind = f"{columns}x{rows} {shutter.camera.mosaic or 'mono'}"
    return f"{shutter.camera.name}, {kind}, {trigger} trigger, black at {shutter.black / 65535:.1%}"


CHECKS = {
    "rig": _encoding, "GPU": _gpu, "kernels": _kernels, "monitors": _monitors,
    "Arduino": _arduino, "lens": _lens, "camera": _camera,
}  # fmt: skip
