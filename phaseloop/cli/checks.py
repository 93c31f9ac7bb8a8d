"""The checks of `doctor`. Each returns what it found, or raises an error that has the remedy."""

import torch

from phaseloop.errors import DeviceError
from phaseloop.kernels.backend import choose_device, gpu_advice, runs_triton
from phaseloop.optics.encoding import Encoder
from phaseloop.rig import Rig, load_rig
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.solvers.pipeline import Pipeline, Settings

_AGREEMENT_DB = 0.2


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
    found = f"{pipeline.kernels()['transforms']} solved a test frame to {psnr:.1f} dB"
    if pipeline.device.type == "cuda":
        plain = Pipeline(small, Settings(iterations=4, device="cpu")).solve(scene).score.psnr_db[1]
        if not abs(psnr - plain) < _AGREEMENT_DB:
            raise DeviceError(f"{found}, but the CPU to {plain:.1f}. Use --backend torch.")
    return found


def _monitors(rig: Rig) -> str:
    from phaseloop.drivers import monitors

    with monitors.window_system():
        found = monitors.list_monitors()
        slm = monitors.choose_monitor(found, rig.slm.monitor, rig.shape)
        monitors.check_gamma(slm)
    return f"the SLM is {slm.name}, of {', '.join(map(str, found))}"


CHECKS = {"rig": _encoding, "GPU": _gpu, "kernels": _kernels, "monitors": _monitors}
