"""What the host adds to each capture, beyond the devices' own time."""

import time
from dataclasses import replace

import numpy as np

from phaseloop import Photographer, load_rig, open_table
from phaseloop.runtime.frame_code import grey_frame


class Excused:
    """Stands before a simulated device, and adds up the time spent in it."""

    seconds = 0.0

    def __init__(self, device):
        self._device = device

    def __getattr__(self, name):
        member = getattr(self._device, name)

        def call(*arguments):
            began = time.perf_counter()
            result = member(*arguments)
            Excused.seconds += time.perf_counter() - began
            if getattr(result, "pixels", None) is not None:
                np.array(result.pixels)  # the real driver's one copy counts
            return result

        return call if callable(member) else member


def test_capture_overhead(benchmark, say):
    rig = load_rig("simulated").only("green")
    simulation = rig.simulation.model_copy(update={"camera_width": 1920, "camera_height": 1200})
    with open_table(rig.model_copy(update={"simulation": simulation})) as table:
        photographer = Photographer(
            replace(table, camera=Excused(table.camera), display=Excused(table.display))
        )
        photographer.aim("green", 0)
        frame, overheads = grey_frame(photographer.encoder, 0.5), []

        def capture():
            began, Excused.seconds = time.perf_counter(), 0.0
            photographer.photograph(frame)
            overheads.append(time.perf_counter() - began - Excused.seconds)

        benchmark.pedantic(capture, rounds=50)
    median, most = 1e3 * np.percentile(overheads, [50, 100])
    say(f"- Host overhead of a 1920x1200 capture: {median:.1f} ms (most {most:.1f})")
