"""The warm start."""

from itertools import islice

import cv2
import numpy as np
import pytest
import torch

from phaseloop import MovingScene, Pipeline, Scene, Settings
from phaseloop.runtime.demo_scene import demo_scenes
from tests.support.samples import CPU, make_rig, phaseloop, report, save, scene, write_rig

SIZES = (112, 160), (96, 144), (0, 1.3, 2.6)
RIG = make_rig(*SIZES)


def holograms(scenes, rig=RIG, **options):
    pipeline = Pipeline(rig, Settings(**{"iterations": 4} | options))
    return [pipeline.solve(one, follows=True) for one in scenes]


def gains(scenes, rig=RIG, **options):
    warm, cold = (
        [one.score.psnr_db[0] for one in holograms(scenes, rig, cold=cold, **options)]
        for cold in (False, True)
    )
    return (np.minimum(warm, 55) - np.minimum(cold, 55))[1:]  # beyond is the luck of rounding


def generated(seed, time=0):
    truth = MovingScene((48, 72), 0, 2, speed=1.7, seed=seed).frame(time)
    return Scene.of(cv2.resize(truth.picture, None, fx=2, fy=2), truth.depth, "diopter")


@pytest.mark.parametrize("step", [(3.4, 1.3), (1, 0)])
def test_pans_gain_even_by_odd_and_partial_pixels(step):
    whole, frames = scene((48, 72)), []
    for time in range(6):
        move = np.hstack([2.6 * np.eye(2), -time * np.array(step)[:, None]])
        parts = (whole.picture, cv2.INTER_CUBIC), (whole.depth, cv2.INTER_NEAREST)
        moved = [cv2.warpAffine(part.numpy(), move, (144, 96), flags=way) for part, way in parts]
        frames.append(Scene.of(*moved, "diopter", linear=whole.linear))
    assert gains(frames, iterations=2).mean() > 1.5


def test_moving_layers_gain_and_cuts_lose_nothing():
    assert gains([generated(2, time) for time in range(6)]).min() > 0.3
    flat = [Scene.of(torch.full((96, 144), shade)) for shade in (0.0, 1.0, 0.5)]
    assert (
        gains([generated(1), generated(2), flat[0], generated(3), *flat[1:], scene()]).min() > -0.3
    )


def test_a_long_clip_does_not_drift():
    assert gains(list(islice(demo_scenes((60, 80), 30, CPU), 60)), make_rig())[-20:].min() > 0.5


def test_a_still_scene_settles_and_is_then_held():
    pipeline, solved = Pipeline(RIG), holograms([scene()], iterations=None)[0]
    for frame in range(11):  # as the live loop does, with time for four iterations
        pipeline.begin(pipeline.targets(scene()), follows=True)
        list(pipeline.iterating(4))
        assert torch.equal(pipeline.encoder.encode(pipeline.solver.phase), solved.levels) == (
            frame > 6
        )
    cold = holograms([generated(1)], iterations=None)[0].score.psnr_db[0]
    assert pipeline.solve(generated(1), follows=True).score.psnr_db[0] > cold - 0.3


def test_unrelated_scenes_do_not_depend_on_their_order():
    pipeline = Pipeline(RIG, Settings(iterations=4))
    first = pipeline.solve(generated(2))
    pipeline.solve(generated(2, 1), follows=True)
    assert torch.equal(pipeline.solve(generated(2)).levels, first.levels)


def test_it_is_the_default_for_a_sequence(tmp_path):
    for time in range(3):
        save(tmp_path / f"clip/{time}.png", (255 * generated(2, time).picture).byte().numpy())
    command = "solve", tmp_path / "clip", "--rig", write_rig(tmp_path / "r.toml", *SIZES)
    for name, options in ("warm", ()), ("cold", ("--cold",)):
        assert phaseloop(*command, "--iterations", 2, *options, "-o", tmp_path / name) == 0
    assert report(tmp_path / "warm")["psnr_db"] > report(tmp_path / "cold")["psnr_db"]
