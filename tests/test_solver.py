import runpy

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from skimage.metrics import structural_similarity

from phaseloop import InputError, Pipeline, Scene, Settings, load_rig, propagate, solve
from phaseloop.optics.metrics import score, ssim
from phaseloop.solvers import fast, remarks
from tests.support import reference
from tests.support.samples import make_rig, scene

PLANES = [0.0, 1.1, 2.1, 3.2, 4.4, 5.7, 7.0, 8.2]
SHAPE, REGION = (150, 200), (128, 176)
ON_CPU = Settings(device="cpu")


def text():
    image = Image.new("L", REGION[::-1])
    for top in range(0, REGION[0], 24):
        ImageDraw.Draw(image).text((2, top), "Quick brown fox", 255, ImageFont.load_default(22))
    return np.array(image)


def progress(rig, scene, counts):
    """The holograms after each of these many iterations."""
    pipeline = Pipeline(rig, ON_CPU)
    pipeline.solver.begin(target := pipeline.targets(scene))
    for step in np.diff(counts, prepend=0):
        pipeline.solver.iterate(step)
        yield pipeline.assess(pipeline.encoder.encode(pipeline.solver.phase), target)


def assert_never_worse(holograms):
    psnrs = [hologram.score.psnr_db[0] for hologram in holograms]
    # Past 50 dB, all that is left is the luck of rounding to eight bits.
    assert np.diff(np.minimum(psnrs, 50)).min() > -0.1, psnrs
    return psnrs


@pytest.mark.parametrize("aperture", [0.707, 1.0])
@pytest.mark.parametrize(("picture", "floor"), [("black", 50), ("white", 45), ("text", 19)])
def test_harsh_pictures_on_harsh_depth_only_improve(picture, floor, aperture):
    pixels = text() if picture == "text" else np.full(REGION, 255 * (picture == "white"), np.uint8)
    blocks = np.random.default_rng(0).random((8, 11))
    rig = make_rig(SHAPE, REGION, PLANES, aperture=aperture)
    holograms = progress(rig, Scene.of(pixels, blocks, "relative"), [0, 1, 2, 4, 8, 16, 32, 64])
    psnrs = assert_never_worse(holograms)
    assert psnrs[-1] > (min(floor, 35) if aperture == 1 else floor)


def test_a_long_solve_keeps_improving_the_true_picture():
    rig = make_rig()
    holograms = list(progress(rig, scene(), [16, 64, 256, 1000]))
    psnrs = [reference.psnr(h.levels, rig, h.target) for h in holograms]
    assert psnrs == sorted(psnrs) and psnrs[-1] > psnrs[0] + 3


@pytest.mark.parametrize(
    ("planes_mm", "aperture", "floor"),
    [([4.4], 0.707, 34), ([-3, 0, 3], 0.707, 34), (np.linspace(0, 8.2, 32), 0.707, 34),
     (PLANES, 1.3, 33), (PLANES, None, 18), ([15, 18], None, 28), ([40], None, 27),
     ([40], 0.707, 27)],
)  # fmt: skip
def test_any_rig_is_solved_and_truly_scored(planes_mm, aperture, floor):
    rig = make_rig(SHAPE, REGION, planes_mm, aperture=aperture)
    holograms = list(progress(rig, scene(REGION), [0, 1, 4, 16, 32]))
    assert assert_never_worse(holograms)[-1] > floor
    for hologram in holograms[:: 4 if len(planes_mm) < 32 else 5]:
        true = reference.psnr(hologram.levels, rig, hologram.target)
        assert hologram.score.psnr_db[0] == pytest.approx(true, abs=0.2)


def test_optics_that_limit_the_picture_say_so():
    def notes(**optics):
        return " ".join(remarks.limits(Pipeline(make_rig(**optics)), scene()))

    assert "no iris" in notes(aperture=None) and notes() == ""
    assert "so close together" in notes(planes_mm=[0, 0.0011, 0.0021])
    assert "so far" in notes(planes_mm=[0, 50, 100])
    with pytest.raises(InputError, match="one blur"):
        notes(planes_mm=[0, 1100, 2100])


def test_patterns_are_centred_on_mid_grey_and_the_margin_is_dark_unless_lit():
    rig = make_rig(SHAPE, (100, 140))

    def margin_light(levels):
        field = torch.exp(2j * torch.pi / 256 * levels[0].cpu())
        return propagate(field, rig.pitch, 517.7e-9, 1.1e-3, 0.707)[5:18].abs().square().mean()

    grey = Scene.of(np.full((100, 140), 200, np.uint8))
    dark, lit = (solve(grey, rig, Settings(lit_margin=on)).levels for on in (False, True))
    assert margin_light(dark) < 0.01 * margin_light(lit)
    levels = solve(scene(), rig).levels.float()
    assert abs(levels.mean() - 128) < 2 and ((levels < 16) | (levels > 240)).float().mean() < 0.005


def test_dpac_is_the_start_alone():
    rig = make_rig()
    dpac, start = solve(scene(), rig, Settings("dpac")), solve(scene(), rig, Settings(iterations=0))
    assert torch.equal(dpac.levels, start.levels) and dpac.score.psnr_db[0] > 22
    with pytest.raises(InputError, match="takes no --iterations"):
        Settings("dpac", iterations=4)


def test_metrics():
    a = torch.rand(40, 57)
    b = (a + 0.1 * torch.randn(40, 57)).clamp(0, 1)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
    assert ssim(a, b) == pytest.approx(
        structural_similarity(a.numpy(), b.numpy(), **options), abs=1e-4
    )
    result = score(torch.stack([2 * a, 0 * a + 0.01]), torch.stack([a, 0 * a]))
    assert result.brightness == [4, None] and result.psnr_db == [100, 40]


@pytest.mark.parametrize(
    ("case", "at_4", "by_default"),
    [("piano", 46.5, 47), ("adirondack", 46.5, 47), ("market", 40.5, 41.5)],
)
def test_the_standard_cases(data, tmp_path, case, at_4, by_default):
    """With -s, this prints the rows of the quality table in docs/performance.md."""
    if not (data.parent / "judge.py").exists():
        pytest.skip("the independent scorer is not beside the data")
    judge = runpy.run_path(str(data.parent / "judge.py"))
    judge["write_cases"](tmp_path)
    folder = tmp_path / case
    rig = load_rig(folder / "rig.toml")
    picture = Scene.read(folder / "image.png", folder / "depth.npy", "diopter")
    psnrs = []
    for hologram in progress(rig, picture, [0, 4, 16, Pipeline(make_rig()).iterations]):
        psnrs.append(np.mean(hologram.score.psnr_db))
    print(f"| {case} |", " | ".join(f"{psnr:.1f}" for psnr in psnrs), "|")
    assert psnrs[1] >= at_4 and psnrs[3] >= by_default
    assert hologram.score.brightness == pytest.approx([1, 1, 1], abs=0.02)
    Image.fromarray(hologram.levels.permute(1, 2, 0).numpy()).save(folder / "phase.png")
    judged = [colour["psnr_db"] for colour in judge["score"](folder, folder / "phase.png")]
    assert hologram.score.psnr_db == pytest.approx(judged, abs=0.2)


def test_the_boost_is_worth_twice_the_iterations_in_the_dark(monkeypatch):
    picture = scene((32, 44))
    dim = Scene.of(picture.picture / 4, picture.depth, "relative", linear=True)
    rig = make_rig(SHAPE, REGION, PLANES)
    (boosted,) = progress(rig, dim, [3])
    monkeypatch.setattr(fast, "boost", lambda path: 0)
    (plain,) = progress(rig, dim, [6])
    assert boosted.score.psnr_db[0] > plain.score.psnr_db[0] - 0.3
