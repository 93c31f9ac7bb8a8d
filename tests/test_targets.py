import math

import numpy as np
import pytest
import torch
from scipy import ndimage

from phaseloop import InputError, Scene
from phaseloop.optics.targets import TargetMaker
from tests.support.samples import CPU, RGB_NM, make_rig, noise

RIG = make_rig(wavelengths_nm=RGB_NM)  # a 60x80 region; planes at 0, 1 and 2 diopters
make = TargetMaker(RIG, CPU)
GREY = np.full((60, 80), 128, np.uint8)


def test_amplitude_is_the_root_of_decoded_intensity_at_any_bit_depth():
    pixels = noise(60, 80, 3)
    srgb = pixels / 255
    want = np.sqrt(np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4))
    opaque = np.dstack([pixels, np.full((60, 80), 255, np.uint8)])
    for picture in pixels, pixels.astype(np.uint16) * 257, srgb, opaque, torch.tensor(pixels):
        np.testing.assert_allclose(
            make(Scene.of(picture)).amplitude.permute(1, 2, 0), want, atol=1e-6
        )
    blue = TargetMaker(RIG.only("blue"), CPU)(Scene.of(pixels)).amplitude
    np.testing.assert_allclose(blue[0], want[..., 2], atol=1e-6)


def test_shrinking_and_alpha_mix_light_not_grey_levels():
    stripes = np.tile(np.uint8([0, 255]), (120, 80))
    half_clear = np.dstack([GREY * 0 + 255, GREY])
    for picture in stripes, half_clear:
        assert make(Scene.of(picture)).amplitude[:, 9, 9] == pytest.approx([0.5**0.5] * 3, abs=0.01)


def test_cover_crops_and_contain_adds_bars_to_picture_and_depth_alike():
    picture = np.zeros((60, 160), np.uint8)
    picture[:, 60:80] = 255
    scene = Scene.of(picture, picture[::2, ::2] / 127.5, "diopter")
    for fit, lit in ("cover", np.s_[:, 20:40]), ("contain", np.s_[15:45, 30:40]):
        target, want = TargetMaker(RIG, CPU, fit)(scene), np.zeros((60, 80), bool)
        want[lit] = True
        assert np.array_equal(target.amplitude[0] > 0.6, want)
        assert np.array_equal(target.plane[30] == 2, want[30])


@pytest.mark.parametrize(
    ("values", "unit", "scale"),
    [([9, 1.1, 0.3], "m", 1), ([9000, 1100, 300], "mm", 1), ([45000, 5500, 1500], "m", 1 / 5000),
     ([0, 0.6, 1.6], "diopter", 1), ([-7, 0, 5], "relative", 3)],
)  # fmt: skip
def test_units(values, unit, scale):
    depth = np.tile(np.repeat(values, [30, 20, 30]), (60, 1))
    plane = make(Scene.of(GREY, depth, unit, depth_scale=scale)).plane
    assert plane[7, [0, 40, 79]].tolist() == [0, 1, 2]


@pytest.mark.parametrize("hole", [0, math.nan, math.inf, -1])
def test_a_hole_takes_the_plane_of_a_closest_known_pixel(hole):
    rng = np.random.default_rng(0)
    index, known = rng.integers(3, size=(60, 80)), rng.random((60, 80)) < 0.01
    plane = make(Scene.of(GREY, np.where(known, 1 / (index + 0.01), hole), "m")).plane.numpy()
    gaps = np.stack(
        [ndimage.distance_transform_cdt(~(known & (index == p)), "taxicab") for p in range(3)]
    )
    assert np.array_equal(np.take_along_axis(gaps, plane[None], 0)[0], gaps.min(0))


def test_a_picture_with_no_depth_goes_to_one_plane():
    one_pixel = Scene.of(np.uint8([[255]]))
    assert (make(one_pixel).plane == 1).all() and (make(one_pixel).amplitude > 0.999).all()
    assert (TargetMaker(RIG, CPU, plane=2)(one_pixel).plane == 2).all()
    assert (make(Scene.of(GREY, GREY * 0, "mm")).plane == 1).all()


def test_depth_in_the_wrong_unit_is_called_out():
    metres = np.linspace(0.5, 3, 4800).reshape(60, 80)
    assert make.depth_notes(Scene.of(GREY, metres, "m")) == []
    assert "one plane" in make.depth_notes(Scene.of(GREY, 1000 * metres, "m"))[0]
    assert "100% of it is outside" in make.depth_notes(Scene.of(GREY, metres, "mm"))[0]
    assert "all holes" in make.depth_notes(Scene.of(GREY, 0 * metres, "m"))[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((GREY * 1.0,), "255"), ((GREY.astype(int),), "uint8"), ((noise(3, 60, 80),), "channels"),
     ((GREY, GREY), "unit"), ((GREY, None, "m"), "no depth"), ((GREY, GREY.T, "m"), "same view")],
)  # fmt: skip
def test_a_scene_that_could_be_misread_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Scene.of(*arguments)
