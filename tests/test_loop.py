import threading
from itertools import count, islice

import numpy as np
import pytest
import torch

from phaseloop import (
    DeviceError,
    Feed,
    InputError,
    Pipeline,
    Playback,
    Settings,
    play,
)
from phaseloop.drivers.display import Headless
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.runtime.loop import FrameLoop
from phaseloop.sim.table import instant_clock
from tests.support.samples import CPU, RGB_NM, Screen, make_rig
from tests.support.screens import wait_for

RIG = make_rig(slm={"refresh_hz": 1000})


def flat(shade):
    return torch.full((1, *RIG.shape), shade % 256, dtype=torch.uint8)


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = set(threading.enumerate())
    yield
    wait_for(lambda: set(threading.enumerate()) <= before, 5)


def test_the_loop_shows_what_solve_makes_for_every_frame_in_order():
    rig, settings = (
        make_rig(wavelengths_nm=RGB_NM, slm={"channel_order": "bgr"}),
        Settings(iterations=3),
    )
    scenes, display = list(islice(demo_scenes((45, 60), 1, CPU), 6)), Screen()
    threads, telemetry = torch.get_num_threads(), play(scenes, rig, display, settings)
    assert torch.get_num_threads() == threads
    assert telemetry.recent()["id"].tolist() == [0, 1, 2, 3, 4, 5] and telemetry.dropped == 0
    assert set(telemetry.recent()["iterations"]) == {3}
    pipeline = Pipeline(rig, settings)
    for frame, scene in zip(display.frames, scenes, strict=True):
        assert torch.equal(frame, pipeline.solve(scene, follows=True).levels.flip(0).cpu())


def test_frames_are_paced_by_the_clock_and_a_stall_is_counted_late():
    time = instant_clock()
    display = Screen(lambda count: time.sleep(1.0 if count == 5 else 0))
    loop = FrameLoop(Pipeline(RIG), display, Playback(fps=10, frames=8), time)
    loop.run(map(flat, count()))
    rows = loop.telemetry.recent()
    assert display.shades() == list(range(8)) and rows["late"].nonzero()[0].tolist() == [4]
    assert np.diff(rows["flip"]) == pytest.approx([0.1, 0.1, 0.1, 1.1, 0.1, 0.1, 0.1])


@pytest.mark.parametrize(("fps", "iterations"), [(10, 8), (5, 16), (1, 32), (500, 1)])
def test_iterations_are_fitted_to_the_frame_rate(fps, iterations):
    time, pipeline = instant_clock(), Pipeline(RIG, Settings(device="cpu"))
    pipeline.solver.iterate = lambda: time.sleep(0.0101)
    loop = FrameLoop(pipeline, Headless(), Playback(fps, frames=1), time)
    loop.run(demo_scenes((45, 60), 1, CPU))
    assert loop.shown.iterations == iterations


def test_a_live_feed_gives_its_newest_frame_and_counts_the_rest():
    feed, buffer = Feed(), flat(0)

    def render(shown):
        for shade in range(1, 50) if shown == 1 else ():
            feed.submit(buffer.fill_(shade))
        buffer.fill_(255)  # the renderer reuses its buffer
        feed.close()

    feed.submit(buffer)
    telemetry = play(feed, RIG, display := Screen(render))
    assert display.shades() == telemetry.recent()["id"].tolist() and display.shades()[-1] == 49
    assert telemetry.frames + telemetry.dropped == 50 and telemetry.frames <= 4
    assert not feed.submit(buffer)


def test_keeping_time_drops_frames_that_a_stall_has_passed():
    read = threading.Event()

    def recording():
        yield from map(flat, range(30))
        read.set()

    display = Screen(lambda count: read.wait(10))
    telemetry = play(recording(), RIG, display, playback=Playback(fps=200, keep_time=True))
    assert display.shades()[-1] == 29 and telemetry.dropped == 30 - telemetry.frames > 20


def test_a_fault_in_the_source_comes_after_the_frames_before_it():
    def damaged():
        yield from map(flat, range(3))
        raise InputError("damaged")

    with pytest.raises(InputError, match="damaged"):
        play(damaged(), RIG, display := Screen())
    assert display.shades() == [0, 1, 2]
    assert play(damaged(), RIG, playback=Playback(frames=3)).frames == 3


@pytest.mark.parametrize("fault", [KeyboardInterrupt, DeviceError])
def test_ctrl_c_or_a_lost_display_ends_an_endless_source(fault):
    def fail(count):
        if count == 3:
            raise fault

    loop = FrameLoop(Pipeline(RIG), Screen(fail), Playback())
    if fault is DeviceError:
        with pytest.raises(DeviceError):
            loop.run(map(flat, count()))
    else:
        loop.run(map(flat, count()))
    assert loop.telemetry.frames == 2 and loop.ending == (
        "error" if fault is DeviceError else "interrupted"
    )


def test_a_pattern_of_the_wrong_size_is_never_shown():
    with pytest.raises(InputError, match="pattern"):
        play([flat(1)[:, :1]], RIG, display := Screen())
    assert display.frames == []


def test_the_demo_scene_moves_and_fills_every_plane():
    pipeline = Pipeline(make_rig(planes_mm=range(8)), Settings(device="cpu"))
    first, second = map(pipeline.targets, islice(demo_scenes((60, 80), 2, CPU), 2))
    assert len(first.plane.unique()) == 8 and (first.plane != second.plane).float().mean() > 0.02
