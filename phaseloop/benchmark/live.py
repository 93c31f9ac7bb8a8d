"""Runs the live loop, headless."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import chain

from phaseloop.benchmark.workload import Workload
from phaseloop.drivers.display import Headless
from phaseloop.kernels.backend import runs_cuda, runs_triton
from phaseloop.runtime.loop import FrameLoop, Playback
from phaseloop.solvers.pipeline import Pipeline

_UNPACED_HZ = 1e6
_FEWEST_FRAMES = 3


def live_run(workload: Workload, iterations: int | None, seconds: float) -> FrameLoop:
    """With a number of iterations, as fast as it goes. With None, at the SLM's refresh rate."""
    rig, still = workload.rig, bool(workload.clip and workload.clip.is_still)
    if iterations is not None:
        rig = rig.model_copy(update={"slm": rig.slm.model_copy(update={"refresh_hz": _UNPACED_HZ})})
    settings = replace(workload.settings, iterations=iterations, cold=still)  # or it would be held

    def going(loop: FrameLoop) -> bool:
        return loop.telemetry.frames < _FEWEST_FRAMES or loop.telemetry.seconds < seconds

    loop = FrameLoop(Pipeline(rig, settings), Headless(), Playback())
    loop.run(workload.frames(), [going])
    if loop.ending == "interrupted":
        raise KeyboardInterrupt
    return loop


def first_frame_seconds(workload: Workload) -> float:
    """In a new process, from the end of its imports. Compiled kernels come from their caches."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_first_frame, replace(workload)).result()


def _first_frame(workload: Workload) -> float:
    frames = replace(workload, settings=replace(workload.settings, device="cpu")).frames()
    runs_cuda(workload.device)  # these two import CuPy and Triton
    runs_triton(workload.device)
    first, began = next(frames), time.perf_counter()
    loop = FrameLoop(Pipeline(workload.rig, workload.settings), Headless(), Playback(frames=1))
    loop.run(chain([first], frames))
    return float(loop.telemetry.recent()["flip"][0]) - began
