"""Depth and motion, on a 1024x1024 colour hologram with 256 planes, and on 1080p pictures."""

from functools import partial

import pytest

from bench import recovering
from bench.recovering import RANGE
from phaseloop import motion, recover
from phaseloop.kernels.blocks import match_blocks


@pytest.fixture(scope="module")
def case(request, workload):
    side, planes = (64, 16) if request.config.option.rig == "small" else (1024, 256)
    return recovering.hologram((side, side), planes, workload.device), planes


@pytest.mark.parametrize("method", ["glvn", "semi-global", "patchnet", "hseg"])
def test_depth(timed, case, method):
    hologram, planes = case
    timed(f"Depth by {method}", "phaseloop", lambda: recover(hologram, RANGE, planes, method), True)


def test_plain_glvn(timed, case):
    timed("Depth by glvn", "plain PyTorch", partial(recovering.plain_glvn, *case), True)


def test_bare_transforms(timed, case):
    timed("Its bare FFTs", "plain PyTorch", recovering.bare_transforms(*case), True)


def test_picture_and_motion(timed, case):
    hologram, planes = case
    found = recover(hologram, RANGE, planes, "glvn")
    assert found.confidence.mean() > 0
    timed("Motion between two recovered scenes", "phaseloop", lambda: motion(found, found), True)


@pytest.mark.parametrize("contender", ["phaseloop", "plain PyTorch"])
def test_blocks(timed, workload, contender):
    first = workload.scene.picture[..., 1].contiguous()
    match = match_blocks if contender == "phaseloop" else recovering.plain_blocks
    second = first.roll(3, 1)
    long = contender != "phaseloop" or not first.is_cuda
    timed("Block matching, +-16 pixels", contender, lambda: match(first, second, 16), long)
