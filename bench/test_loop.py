"""The live loop, from frames on the host to the OpenGL texture, and the command's start-up."""

import subprocess
import sys
from contextlib import closing

import pytest
import torch

from phaseloop import Calibration, Pipeline, Playback, Settings
from phaseloop.files.calibration import Fitted
from phaseloop.models.catalogue import blueprint_of
from phaseloop.models.physical import Physical
from phaseloop.runtime.loop import FrameLoop
from phaseloop.solvers import remarks


def with_physical_models(rig, folder):
    """They are as a fit starts, which costs the same."""
    calibration = Calibration(folder, rig, extend=True)
    calibration.create()
    for colour in rig.colours:
        model = Physical(blueprint := blueprint_of(calibration, colour, torch.device("cpu")))
        weights = {name: values.numpy() for name, values in model.state_dict().items()}
        fitted = Fitted(
            name="physical", size=blueprint.size, planes=blueprint.trained, iris=blueprint.iris,
            response=model.response().tolist(), run="", scores={},
            weights=calibration.write_arrays(colour, "model", weights),
        )  # fmt: skip
        calibration.store(colour, {"model": fitted}, {})
    return folder


@pytest.mark.parametrize(("backend", "calibrated"), [("auto", 0), ("torch", 0), ("auto", 1)])
def test_loop(benchmark, workload, say, tmp_path, backend, calibrated):
    rig, gpu = workload.rig, workload.device.type == "cuda"
    if backend == "torch" and not gpu:
        pytest.skip("on a CPU the twin is what runs")
    egl = pytest.importorskip("bench.egl", exc_type=ImportError)
    frames = 3000 if gpu and backend == "auto" else 30 if gpu else 10
    if gpu:
        torch.cuda.empty_cache()
    display, memory = egl.TextureDisplay(rig.shape), {}
    calibration = with_physical_models(rig, tmp_path) if calibrated else None
    loop = FrameLoop(
        Pipeline(rig, Settings(backend=backend, calibration=calibration)),
        display,
        Playback(frames=frames),
    )

    def watch_memory(loop):
        if gpu and loop.telemetry.frames in (frames // 10, frames):
            free, total = torch.cuda.mem_get_info()
            memory[loop.telemetry.frames] = f"{(total - free) / 1e9:.2f} GB"
        return True

    with closing(display.texture):
        benchmark.pedantic(loop.run, (workload.frames(), [watch_memory]))
    result = loop.telemetry.summary()
    assert result["frames"] == frames
    say(
        f"- Live loop{' through `physical`' * calibrated}, "
        f"{remarks.kernels(loop.pipeline)['transforms']}, {frames} frames through "
        f"{display.texture.transport}: {result['fps']} a second, {result['late']} late; iterations "
        f"{result['iterations']['median']:g} (least {result['iterations']['min']:g}); work "
        f"{result['work_ms']['median']:.1f} ms (p99 {result['work_ms']['p99']:.1f})"
        + "".join(f"; {used} on the GPU at frame {at}" for at, used in memory.items())
    )


def test_help(timed):
    command = [sys.executable, "-m", "phaseloop", "--help"]
    timed(
        "`phaseloop --help`",
        "phaseloop",
        lambda: subprocess.run(command, capture_output=True, check=True),
    )
