"""The live loop with every simulated device and fault. `--long-run 100000 -s` is the full trial."""

import gc
import threading
import time
import weakref
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest

from phaseloop import Pipeline, Playback, Settings, load_rig
from phaseloop.cli.live import Outputs, run_live
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.runtime.sources import Source
from phaseloop.sim.controller import SimulatedController
from tests.support.samples import CPU, STORED, make_rig, report, scene, table_options
from tests.support.screens import wait_for

FAULTS = dict.fromkeys(("missed_triggers", "incomplete_frames", "extra_frames", "slow_flips"), 0.02)
MEMORY = Path("/proc/self/statm")


def footprint():
    """Python's objects, and megabytes of its own where the system tells them."""
    gc.collect()
    _, resident, of_files = MEMORY.read_text().split()[:3] if MEMORY.exists() else "000"
    return len(gc.get_objects()), (int(resident) - int(of_files)) / 256


@pytest.mark.parametrize("live", [False, True], ids=["a file", "a live source"])
def test_memory_is_flat_and_every_frame_is_accounted_for(request, tmp_path, monkeypatch, live):
    count, threads = request.config.option.long_run, set(threading.enumerate())
    rig = make_rig(slm={"refresh_hz": 500}, **table_options(display_delay_ms=2, **FAULTS))
    scenes = [s for size in ((30, 28), (45, 60)) for s in islice(demo_scenes(size, 9, CPU), 20)]
    rng, footprints, lit = np.random.default_rng(0), [], []
    monkeypatch.setattr(SimulatedController, "close", lambda self: lit.append(self.light))
    monkeypatch.setattr("phaseloop.sim.controller.WATCHDOG_SECONDS", 5)  # counting takes a while

    def frames():
        for index, frame in enumerate(islice(cycle(scenes), count)):
            if index in (count // 4, count - 1):
                footprints.append(footprint())
            stall = 0.3 * (rng.random() < 0.002)
            time.sleep(stall + live * rng.exponential(0.004))
            yield frame

    outputs = Outputs(True, None, False, tmp_path, False, camera_plane=0)
    settings = Settings(iterations=1, cold=True)
    run_live("play", "trial", Source(frames), rig, settings, Playback(live=live), outputs)

    result, ((objects, megabytes), (objects_after, megabytes_after)) = report(tmp_path), footprints
    print(
        f"{result['camera']}; {megabytes:.1f} to {megabytes_after:.1f} MB;", objects, objects_after
    )
    assert result["ending"] == "finished" and result["frames"] + result["dropped"] == count
    assert (result["dropped"] > 0) == live and result["camera"]["matched"] > 0
    assert objects_after < objects + 300 and megabytes_after < megabytes + 20
    assert lit == [{}]
    wait_for(lambda: set(threading.enumerate()) <= threads, 5)


@pytest.mark.parametrize(
    "options", [{}, {"solver": "gs"}, {"calibration": STORED / "calibration-1a"}]
)
def test_a_solvers_memory_is_freed_with_its_pipeline(options):
    pipeline = Pipeline(
        load_rig(STORED / "rig.toml").only("green"), Settings(iterations=1, **options)
    )
    pipeline.solve(scene())
    pipeline.capture_graphs()
    solver = weakref.ref(pipeline.solver)
    del pipeline
    assert solver() is None
