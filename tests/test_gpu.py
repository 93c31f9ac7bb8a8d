"""Whole features on a GPU, with its graphs and streams, against the CPU.

Without one, `test_stand_ins.py` runs these on the pretend GPU.
"""

from collections import deque
from contextlib import closing
from dataclasses import replace
from itertools import islice, repeat
from types import SimpleNamespace

import pytest
import torch

from phaseloop import Feed, Pipeline, Playback, Settings, load_rig, play
from phaseloop.benchmark import operations, plain
from phaseloop.benchmark.workload import Workload
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.runtime.loop import FrameLoop
from phaseloop.runtime.preview import Preview
from tests.support.samples import CPU, STORED, Screen, make_rig, scene

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

RIG = load_rig(STORED / "rig.toml")
GREEN = RIG.only("green")
SCENES = list(islice(demo_scenes(RIG.region, 9, CPU), 2))


def on_cpu(scenes, settings, rig):
    pipeline = Pipeline(rig, replace(settings, device="cpu", backend="auto"))
    return torch.stack([pipeline.solve(one, follows=True).levels for one in scenes])


def differing(got, want):
    """The share of pixels that are over one grey level apart."""
    return ((got.cpu().int() - want).abs() > 1).float().mean()


@pytest.mark.parametrize(("colour", "calibration"), [(None, None), ("green", "calibration-1a")])
def test_a_video_plays_as_on_the_cpu(colour, calibration):
    """That calibration's green model is `physical`."""
    rig, screen = RIG.only(colour), Screen()
    settings = Settings(
        iterations=2, backend="fused", calibration=calibration and STORED / calibration
    )
    play(SCENES, rig, screen, settings)
    assert differing(torch.stack(screen.frames), on_cpu(SCENES, settings, rig)) < 0.01


def test_a_renderer_submits_from_its_own_stream_and_reuses_its_buffers():
    settings, screen, feed = Settings(iterations=1, cold=True), Screen(), Feed()
    with torch.cuda.stream(torch.cuda.Stream()):
        feed.submit(drawn := SCENES[0].to(torch.device("cuda")))
        drawn.picture.zero_()
    feed.close()
    play(feed, GREEN, screen, settings)
    assert differing(screen.frames[0], on_cpu(SCENES[:1], settings, GREEN)) < 0.01


def test_the_preview_draws_beside_the_loop():
    def view(device):
        pipeline, views = Pipeline(GREEN, Settings("dpac", device=device)), []
        viewer = SimpleNamespace(show=lambda view, _: views.append(view), poll=lambda: not views)
        with closing(Preview(pipeline, viewer, deque(), None)) as preview:
            FrameLoop(pipeline, Screen(), Playback()).run(repeat(SCENES[0]), [preview])
        return torch.from_numpy(views[0])

    assert differing(view("cuda"), view("cpu")) < 0.01


@pytest.mark.parametrize("solver", ["gs", "sgd", "admm"])
def test_a_graph_of_autograds_steps_serves_the_next_scene(solver):
    pipeline = Pipeline(GREEN, settings := Settings(solver, 3, backend="fused"))
    pipeline.solve(scene((20, 30)))
    assert differing(pipeline.solve(SCENES[0]).levels, on_cpu(SCENES[:1], settings, GREEN)) < 0.02


def test_a_graph_keeps_the_memory_that_it_uses():
    workload = Workload(RIG, Settings())
    iterate = plain.plain_iteration(operations.iteration_hop(workload), workload.target)
    others = [torch.ones(RIG.shape, device="cuda") for _ in range(20)]
    iterate()
    assert all((other == 1).all() for other in others)


def test_memory_does_not_grow_with_the_frames():
    if "pretend" in torch.cuda.get_device_name():
        pytest.skip("needs a real GPU's memory")
    used, rig = [], make_rig(slm={"refresh_hz": 1000})
    screen = Screen(lambda count: used.append(torch.cuda.memory_reserved()))
    play(SCENES * 100, rig, screen, Settings(iterations=4))
    assert used[-1] == used[100]
