"""Depth and motion from holograms, through Python."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import ndimage

from phaseloop import (
    DepthMethod,
    FlowMethod,
    InputError,
    MovingScene,
    Wavefront,
    depth_errors,
    motion,
    motion_errors,
    recover,
    synthesise,
)
from phaseloop.analysis import networks, semi_global
from phaseloop.analysis.refinement import refined
from phaseloop.kernels.measures import MEASURES
from tests.support import real_scenes
from tests.support.real_scenes import PITCH, PLANES, RANGE, SPACING, WAVELENGTHS, hologram
from tests.support.reference import error, periodic

NEAR = (0.5e-3, 2.8e-3), 24


def generated(time=0, shape=(96, 128), colours=slice(None), **options):
    truth = MovingScene(shape, *NEAR[0], speed=3, axial_speed=2e-4, seed=2).frame(time)
    picture, lengths = truth.picture[..., colours], WAVELENGTHS[colours]
    return synthesise(picture, truth.depth, PITCH, lengths, *NEAR, seed=time, **options), truth


def mae(recovery, depth):
    return depth_errors(recovery.depth, depth, recovery.spacing)["mae_planes"]


def flat(picture, distance, phase=1):
    """A hologram of one plane, made by the reference optics."""
    fields = [periodic(picture * phase, PITCH, length, [-distance])[0] for length in WAVELENGTHS]
    return Wavefront.of(np.dstack(fields), PITCH, WAVELENGTHS)


def test_synthesis_puts_the_picture_at_its_depth_and_the_front_hides_the_back():
    picture, depth = np.random.default_rng(0).uniform(0.2, 1, (40, 48)), np.full((40, 48), 2e-3)
    depth[10:30, 10:30] = 1e-3
    made = synthesise(picture, depth, PITCH, 532e-9, (1e-3, 2e-3), 5).numpy()[..., 0]
    front, back = abs(periodic(made, PITCH, 532e-9, [1e-3, 2e-3]))
    assert error(front[10:30, 10:30], picture[10:30, 10:30]) < 1e-5
    assert error(back[:, 39:], picture[:, 39:]) < 0.2 < error(front[:, 39:], picture[:, 39:])


def test_a_moving_scene_moves_as_it_says():
    scene = MovingScene((64, 80), 1e-3, 5e-3, speed=5, axial_speed=2e-4, seed=2)
    now, then = scene.frame(0), scene.frame(1)
    places = np.mgrid[:64, :80] + now.motion[..., 1::-1].transpose(2, 0, 1)
    followed = ndimage.map_coordinates(then.depth, places, order=1)
    assert np.median(abs(followed - now.depth - now.motion[..., 2])) < 1e-6
    assert np.median(abs(now.motion), (0, 1)).min() > 1e-5


@pytest.mark.parametrize(
    ("method", "least"),
    [("semi-global", 0.9), ("patchnet", 0.85), ("hseg", 0.85), *((m, 0.35) for m in MEASURES)],
)
def test_every_method_finds_depth(method, least):
    """By chance, a twelfth of the pixels would be within one plane."""
    made, truth = generated()
    found = recover(made, *NEAR, method)
    assert depth_errors(found.depth, truth.depth, found.spacing)["within_one_plane"] > least


@pytest.mark.parametrize(
    ("options", "cue", "most"),
    [({"colours": slice(1, 2)}, "speckle", 1), ({"phase": "smooth"}, "phase", 1.5),
     ({"colours": slice(1, 2), "phase": "smooth"}, "phase", 2.5),
     ({"shape": (75, 101)}, "speckle", 1)],
)  # fmt: skip
def test_the_default_suits_other_holograms(options, cue, most):
    made, truth = generated(**options)
    found = recover(made, *NEAR)
    assert found.cue.name == cue and mae(found, truth.depth) < most


def test_sign_scale_and_the_order_of_colours_do_not_matter():
    made, _ = generated()
    want = recover(made, *NEAR)
    other = Wavefront.of(1e22 * made.numpy().conj()[..., ::-1], PITCH, WAVELENGTHS[::-1])
    got = recover(other, (-NEAR[0][1], -NEAR[0][0]), NEAR[1])
    assert want.peeled and (got.depth == -want.depth).float().mean() > 0.99
    assert error(got.image / 1e22, want.image) < 0.05


def test_the_front_is_found_when_it_is_the_far_end():
    made, _ = generated()
    want, got = recover(made, *NEAR), recover(replace(made, origin=-5e-3), (-4.5e-3, -2.2e-3), 24)
    assert got.peeled and mae(got, want.depth - 5e-3) < 0.02


@pytest.mark.parametrize("colours", [slice(None), slice(1, 2)])
def test_confidence_is_low_where_depth_is_wrong(colours):
    made, truth = generated(colours=colours)
    found = recover(made, *NEAR)
    right = abs(found.depth.cpu().numpy() - truth.depth) < 1.5 * found.spacing
    assert found.confidence[right].mean() > 0.5 > 0.25 > found.confidence[~right].mean()
    assert recover(made, (4e-3, 6.3e-3), 24).confidence.mean() < 0.05  # the wrong range
    fy, fx = map(torch.fft.fftfreq, made.region)
    coarse = torch.fft.ifft2(torch.fft.fft2(made.field) * (torch.hypot(fy[:, None], fx) < 0.2))
    assert recover(replace(made, field=coarse), *NEAR).confidence.mean() < 0.1


@pytest.mark.parametrize("method", ["semi-global", "glvn", "hseg", "autofocus"])
def test_darkness_gives_numbers_and_no_confidence(method):
    found = recover(Wavefront.of(np.zeros((32, 40), complex), PITCH, 532e-9), *NEAR, method)
    assert found.depth.isfinite().all() and not found.image.any() and found.confidence.max() < 0.01
    assert not motion(found, found).any()


@pytest.mark.parametrize("speckled", [False, True])
def test_autofocus(speckled):
    rng = np.random.default_rng(0)
    picture = 0.5 + ndimage.gaussian_filter(rng.normal(0, 0.2, (64, 64)), 1)
    phase = np.exp(2j * np.pi * speckled * rng.uniform(size=(64, 64)))
    found = recover(flat(picture, 1.63e-3, phase), *NEAR, "autofocus")
    assert abs(found.depth - 1.63e-3).max() < 0.025e-3


@pytest.mark.parametrize("name", ["mean", "gaussian"])
def test_linear_refinements(name):
    plane = torch.randint(50, (20, 30)).short()
    want = {
        "mean": ndimage.uniform_filter(plane.double(), 9, mode="nearest"),
        "gaussian": ndimage.gaussian_filter(plane.double(), 1.5, mode="nearest", radius=4),
    }
    assert error(refined(plane, 50, name, 9), want[name]) < 1e-6


def test_hseg_gives_the_same_in_bands(monkeypatch):
    made, _ = generated(shape=(32, 48))
    whole = recover(made, *NEAR, "hseg").depth
    monkeypatch.setattr(networks, "_BAND_BYTES", 13 * 48 * 24 * 6)
    assert (recover(made, *NEAR, "hseg").depth == whole).float().mean() > 0.999


def test_limits_and_mistakes_are_named(monkeypatch):
    made, _ = generated(shape=(16, 16))
    monkeypatch.setattr(semi_global, "MOST_COSTS", 256 * 10)
    for attempt, words in (
        (lambda: recover(made, *NEAR), "at most 10 planes"),
        (lambda: recover(made, (1, 1), 8), "two different"),
        (lambda: recover(made, (0, 1), 5000), "2 to 1024 planes"),
        (lambda: DepthMethod("glvn", 4), "odd"),
        (lambda: DepthMethod(window=5), "no window"),
        (lambda: FlowMethod("flowformer"), "checkpoint"),
        (lambda: Wavefront.of(made.numpy(), 6.4, WAVELENGTHS), "check its unit"),
        (lambda: Wavefront.of(made.numpy(), PITCH, 532e-9), "3 channels, but 1"),
        (lambda: Wavefront.of(made.numpy() * np.nan, PITCH, WAVELENGTHS), "NaN"),
        (lambda: motion(*[recover(made, *NEAR, "glvn")] * 2), "at least 32"),
    ):
        with pytest.raises(InputError, match=words):
            attempt()


@pytest.mark.parametrize("method", [FlowMethod(), FlowMethod("blocks", polish=False)])
def test_motion_is_forward_and_positive_away(method):
    """A square moves right, up and away, over a still background."""
    rng, found = np.random.default_rng(0), []
    back, front = ndimage.gaussian_filter(rng.uniform(size=(2, 96, 96, 3)), (0, 1, 1, 0))
    for seed, (top, left, z) in enumerate([(30, 12, 1e-3), (27, 18, 1.3e-3)]):
        picture, depth = back.copy(), np.full((96, 96), 2e-3)
        square = np.s_[top : top + 52, left : left + 52]
        picture[square], depth[square] = front[:52, :52], z
        made = synthesise(picture, depth, PITCH, WAVELENGTHS, *NEAR, seed=seed)
        found.append(recover(made, *NEAR))
        assert mae(found[-1], depth) < 0.1  # the shadow behind the peeled square is no surface
    flow = motion(*found, method).cpu() / torch.tensor([1, 1, 1e-4])
    # The square leaves these pixels, so depth must be followed along the flow to get them right.
    assert (flow[48:64, 16:18] - torch.tensor([6, -3, 3])).abs().mean() < 0.2
    assert flow[:16].abs().median() < 0.2


def test_polish_improves_motion():
    (first, truth), (second, _) = generated(0), generated(1)
    found = recover(first, *NEAR), recover(second, *NEAR)
    plain, polished = (
        motion_errors(motion(*found, FlowMethod(polish=polish)), truth.motion, 1e-4)
        for polish in (False, True)
    )
    assert all(polished[key] < plain[key] for key in plain)


def test_flowformer_is_handed_blue_first(monkeypatch, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, inputs):
            (images,) = inputs["images"]
            assert images.shape[:2] == (2, 3) and 0 <= images.min() < images.max() <= 1
            return {"flows": images[None, :1, :2]}

    (checkpoint := tmp_path / "flowformer.ckpt").touch()
    monkeypatch.setitem(sys.modules, "ptlflow", SimpleNamespace(get_model=lambda *_: Model()))
    made, _ = generated(shape=(32, 48))
    made.field[2] = 0
    found = recover(made, *NEAR, "glvn")
    flow = motion(found, found, FlowMethod("flowformer", False, checkpoint=checkpoint))
    assert not flow[..., 0].any() and flow[..., 1].mean() > 0.1


@pytest.mark.skipif(not find_spec("ptlflow"), reason="needs the flowformer extra")
def test_flowformer_runs_with_random_weights(tmp_path):
    import ptlflow

    torch.save({"state_dict": ptlflow.get_model("flowformer").state_dict()}, tmp_path / "a.ckpt")
    found = recover(generated(shape=(70, 100))[0], *NEAR)
    flow = motion(found, found, FlowMethod("flowformer", False, checkpoint=tmp_path / "a.ckpt"))
    assert flow.shape == (70, 100, 3) and flow.isfinite().all() and flow.any()


def test_a_real_scene(data):
    truth = real_scenes.still(data, "piano")
    made = hologram(truth)
    best = depth_errors(recover(made, RANGE, PLANES).depth, truth.depth, SPACING)
    assert best["mae_planes"] < 1.5 and best["within_one_plane"] > 0.9
    paper = [DepthMethod("glvn", refine=refine) for refine in ("none", "voting")]
    raw, voted = (mae(recover(made, RANGE, PLANES, method), truth.depth) for method in paper)
    assert mae(recover(made, RANGE, PLANES, "hseg"), truth.depth) < 1.5 < voted < raw
