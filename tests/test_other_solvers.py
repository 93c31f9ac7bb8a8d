"""`gs`, `sgd`, `admm` and `network`, and what a solve may be asked for."""

import math

import numpy as np
import pytest
import torch

from phaseloop import Encoder, InputError, Pipeline, Scene, Settings, propagate, solve
from phaseloop.drivers.plm import electrodes
from phaseloop.optics.defocus import focal_stack
from phaseloop.optics.reconstruct import all_in_focus, paths
from phaseloop.solvers.forward import Modelled
from phaseloop.solvers.objective import Objective
from phaseloop.solvers.rules import Adam, phase_laplacian
from tests.support import reference
from tests.support.samples import (
    RGB_NM,
    STORED,
    flawed_model,
    load,
    make_rig,
    phaseloop,
    report,
    save,
    scene,
    write_rig,
)
from tests.support.speckle import roughness, speckle_contrast

RIG = make_rig()


def solved(*arguments, rig=RIG, picture=None, **options):
    return solve(picture or scene((30, 40)), rig, Settings(*arguments, **options))


def psnr(*arguments, **options):
    return solved(*arguments, **options).score.psnr_db[0]


@pytest.mark.parametrize(("solver", "iterations"), [("gs", None), ("sgd", 400), ("admm", 200)])
def test_each_reaches_30_db_by_other_optics(solver, iterations):
    hologram = solved(solver, iterations)
    assert reference.psnr(hologram.levels.cpu(), RIG, hologram.target) > 30


def test_admm_is_smoother_than_sgd_and_its_penalty_does_that():
    sgd, admm, loose = (
        roughness((hologram := solved(*way, **options)).stack[0], hologram.target.plane)
        for way, options in (
            (("sgd", 400), {}), (("admm", 400), {}), (("admm", 400), {"smoothness": 1e-6})
        )
    )  # fmt: skip
    assert admm < 0.7 * sgd and admm < 0.95 * loose


def test_the_laplacian_ignores_wraps():
    y, x = torch.meshgrid(torch.arange(20.0), torch.arange(30.0), indexing="ij")
    fields = 30 * torch.exp(1j * (0.02 * x**2 + 0.05 * y**2 + x))
    torch.testing.assert_close(
        phase_laplacian(fields), torch.full((18, 28), 0.14), atol=1e-4, rtol=0
    )


def test_sgd_is_adam_on_the_scaled_l1_error_through_a_model(tmp_path):
    model, target = (
        flawed_model(RIG, tmp_path),
        Pipeline(RIG, Settings(device="cpu")).targets(scene()),
    )
    ours = math.pi + torch.rand(1, *RIG.shape)
    theirs, objective = ours[0].clone().requires_grad_(), Objective(Modelled(model), "l1", True)
    objective.aim(wanted := target.amplitude[0], target.plane)
    rule, adam = Adam(objective, ours, 0.02), torch.optim.Adam([theirs], 0.02, eps=1e-12)
    start = ours.clone()
    for _ in range(4):
        rule.step()
        shown = all_in_focus(model(theirs, range(3))[None], target.plane)[0]
        scale = ((shown * wanted).sum() / shown.square().sum()).detach()
        adam.zero_grad()
        (scale * shown - wanted).abs().sum().backward()
        adam.step()
    assert reference.error(ours - start, theirs - start) < 0.05


@pytest.mark.parametrize("solver", ["fast", "sgd"])
def test_brightness(solver):
    score = solved(solver, 300, brightness=0.6).score
    assert score.brightness[0] == pytest.approx(0.6, rel=0.05) and score.psnr_db[0] > 25


def test_antialiasing_takes_fine_detail_out_of_double_phase():
    stripes = Scene.of(0.5 + 0.4 * torch.cos(2.7 * torch.arange(80.0)).expand(60, -1))
    plain, blurred = (
        solved("dpac", picture=stripes, antialias=sigma).in_focus[0, 10:-10, 10:-10].std()
        for sigma in (None, 1)
    )
    assert blurred < 0.6 * plain  # the iris stops the stripes themselves


def test_a_loss_of_ones_own():
    def left_only(shown, wanted):
        return (shown - wanted)[:, :40].square().mean()

    hologram = solved("sgd", 200, loss=left_only, brightness=1)
    left, right = (hologram.in_focus - hologram.target.amplitude).abs().chunk(2, -1)
    assert left.mean() < 0.2 * right.mean()
    with pytest.raises(InputError, match="one number"):
        solved("sgd", 1, loss=lambda shown, wanted: shown - wanted)
    with pytest.raises(InputError, match="NaN"):
        solved("sgd", 1, loss=lambda shown, wanted: (-shown).sqrt().mean())


def test_natural_blur_keeps_light_and_hides_the_background():
    path, plane = paths(RIG)[0], torch.zeros(RIG.region, dtype=torch.uint8)
    plane[:, 40:] = 2
    assert torch.allclose(
        focal_stack(torch.full(RIG.region, 0.5), plane, path), torch.tensor(0.5), atol=1e-3
    )
    stack = focal_stack((plane == 0).float(), plane, path)
    assert stack[2, :, 40:].max() < 0.03 and stack[0, 30, 39] ** 2 == pytest.approx(0.5, abs=0.1)
    point = torch.zeros(RIG.region)
    point[30, 20] = 1
    disc = focal_stack(point, 0 * plane, path)[2].square()
    radius = 2.1e-3 * 517.7e-9 * 0.707 / 2 / 6.4e-6**2 + 0.5
    assert disc.sum() == pytest.approx(1, abs=0.01)
    assert 1 / disc.max() == pytest.approx(math.pi * radius**2, rel=0.03)


def test_a_focal_stack_is_matched_out_of_focus_too():
    errors = []
    for wanted in False, True:
        hologram = solved("sgd", 100, focal_stack=wanted, subframes=2)
        natural = focal_stack(hologram.target.amplitude[0], hologram.target.plane, paths(RIG)[0])
        errors.append(
            reference.error(hologram.stack[0] / hologram.score.brightness[0] ** 0.5, natural)
        )
    assert errors[1] < 0.7 * errors[0]


def test_eight_subframes_have_less_speckle():
    rig, grey = make_rig((96, 128), (88, 120), (1, 4)), Scene.of(torch.full((88, 120), 0.7))
    one, eight = (
        speckle_contrast(
            solved("sgd", 40, rig=rig, picture=grey, random_phase=True, subframes=n).stack[0, 0]
        )
        for n in (1, 8)
    )
    assert one > 2.5 * eight


@pytest.mark.parametrize("encoding", [{"state_turns": [i / 16 for i in range(16)]}, {"plm": True}])
def test_few_levels_are_solved_for(encoding):
    rig = make_rig(encoding=encoding)
    aware = solved(rig=rig)
    assert aware.score.psnr_db[0] > psnr(rig=rig, round_afterwards=True) + 3
    assert set(aware.levels.unique().tolist()) <= set(range(8, 256, 16))
    turns = torch.tensor(rig.encoding.states)[aware.levels[0].long().cpu() // 16]
    shown = propagate(
        torch.exp(2j * math.pi * turns), 6.4e-6, 517.7e-9, 2.1e-3, 0.707, region=rig.region
    )
    assert reference.error(shown.abs(), aware.stack[0, 2]) < 1e-4


def test_a_plm_gets_four_electrodes_for_each_mirror():
    rig = make_rig((2, 3), (2, 3), encoding={"plm": True})
    encoder, states = Encoder(rig), torch.tensor([[[0, 4, 15], [3, 8, 12]]], dtype=torch.uint8)
    encoder.pack_frame(16 * states + 8, frame := encoder.empty_frame())
    picture = electrodes(frame)
    assert picture.shape[:2] == rig.screen and (picture[..., 3] == 255).all()
    # Their memory cells hold 3, 0, 12 and 7, 11, 15; bits 1 and 3 lie above bits 0 and 2.
    want = [[1, 0, 0, 0, 0, 1], [1, 0, 0, 0, 0, 1], [1, 0, 1, 1, 1, 1], [1, 1, 1, 0, 1, 1]]
    assert np.array_equal(picture[..., 1].flip(1), 255 * np.array(want))


@pytest.mark.parametrize(
    ("options", "words"),
    [({"focal_stack": True}, "fast takes no --focal-stack"), ({"solver": "network"}, "--weights"),
     ({"solver": "admm", "seed": 3}, "drop --seed"),
     ({"solver": "sgd", "lit_margin": True}, "--lit-margin"), ({"brightness": 0}, "over 0"),
     ({"solver": "sgd", "loss": "l3"}, "l1, l2"), ({"solver": "sgd", "subframes": 25}, "up to 24"),
     ({"solver": "gs", "learning_rate": 0.1}, "use sgd, admm"),
     ({"brightness": math.nan}, "over 0")],
)  # fmt: skip
def test_no_setting_is_ignored(options, words):
    with pytest.raises(InputError, match=words):
        Settings(**options)


def test_subframes_are_written_for_play(tmp_path):
    rig, picture = (
        write_rig(tmp_path / "rig.toml"),
        save(tmp_path / "a.png", np.full((60, 80), 150, "u1")),
    )
    options = "--rig", rig, "--solver", "sgd", "--iterations", 5, "--subframes", 3
    assert phaseloop("solve", picture, *options, "-o", tmp_path / "s") == 0
    assert len({load(tmp_path / f"s/phase_000{i}.png").tobytes() for i in range(3)}) == 3
    assert phaseloop("play", tmp_path / "s", "--rig", rig, "--headless", "-o", tmp_path / "p") == 0
    assert report(tmp_path / "p")["frames"] == 3


def test_released_weights_still_work():
    stored = STORED / "network-1.safetensors"
    assert psnr("network", weights=stored) == pytest.approx(39.19, abs=0.05)


def test_a_network_is_trained_for_its_rig_and_used(tmp_path, capsys):
    rig, weights = make_rig(wavelengths_nm=RGB_NM), tmp_path / "w"
    file = write_rig(tmp_path / "rig.toml", wavelengths_nm=RGB_NM)
    assert (
        phaseloop("train", "network", "--rig", file, "--scenes", 25, "--epochs", 2, "-o", weights)
        == 0
    )
    history = report(weights)
    assert history["validation_loss"] < history["first_validation_loss"]
    green = rig.only("green")
    assert psnr("network", rig=green, weights=weights) > psnr("dpac", rig=green) + 1
    assert psnr("fast", 2, rig=green, weights=weights) > psnr("fast", 2, rig=green)
    picture = save(tmp_path / "a.png", np.full((60, 80), 150, "u1"))
    play = "play", picture, "--headless", "--frames", 2, "--solver", "network", "--weights", weights
    assert phaseloop(*play, "--rig", file, "-o", tmp_path / "p") == 0
    other = write_rig(tmp_path / "other.toml", planes_mm=(0, 1, 3), wavelengths_nm=RGB_NM)
    assert phaseloop(*play, "--rig", other, "-o", tmp_path / "q") == 2
    assert "another planes_mm for red" in capsys.readouterr().err
