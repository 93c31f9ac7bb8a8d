import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from phaseloop import DeviceError, InputError, propagate
from tests.support.reference import error, propagated

PITCH, GREEN = 6.4e-6, 520e-9


def coordinates(shape, pitch=PITCH):
    return np.meshgrid(*((np.arange(n) - n // 2) * pitch for n in shape), indexing="ij")


def speckle(shape):
    return np.exp(2j * np.pi * np.random.default_rng(0).random(shape))


def in_float32(field, *optics, **options):
    return propagate(torch.tensor(field).cfloat(), *optics, **options)


@pytest.mark.parametrize("distance", [0.004, -0.004, 0.05, 0.2, 1.0])
def test_a_tilted_elliptic_gaussian_follows_its_closed_form(distance):
    y, x = coordinates((201, 333))
    k, waists, tilts = 2 * np.pi / GREEN, (130e-6, 210e-6), (2e-4, -3e-4)

    def beam(z):
        field = np.exp(1j * k * z)
        for at, waist, tilt in zip((y, x), waists, tilts, strict=True):
            q = 1 + 2j * z / (k * waist**2)
            carrier = np.exp(1j * k * (tilt * at - tilt**2 * z / 2))
            field = field * carrier * np.exp(-((at - tilt * z) ** 2) / (waist**2 * q)) / np.sqrt(q)
        return field

    assert error(in_float32(beam(0), PITCH, GREEN, distance), beam(distance)) < 1e-4


def test_float32_holds_steep_light_at_one_metre():
    field = speckle((301, 1001))
    assert error(in_float32(field, PITCH, GREEN, 1.0), propagate(field, PITCH, GREEN, 1.0)) < 1e-5


def test_an_iris_turns_a_point_into_an_airy_pattern():
    y, x = coordinates((61, 95), 1)
    radius, cutoff = np.maximum(np.hypot(y, x), 1e-9), 0.6 / 2
    airy = cutoff * special.j1(2 * np.pi * cutoff * radius) / radius
    assert error(in_float32(1.0 * (radius < 0.5), PITCH, GREEN, 0, 0.6), airy) < 0.015


def test_evanescent_waves_are_cut_and_steep_ones_are_not_paraxial():
    pitch, z = GREEN / 4, GREEN
    y, x = coordinates((151, 201), pitch)
    envelope = np.exp(-(x**2 + y**2) / (20 * pitch) ** 2)
    steep, evanescent = (envelope * np.exp(2j * np.pi * sine / GREEN * x) for sine in (0.6, 1.5))
    assert in_float32(evanescent, pitch, GREEN, [z, -z]).abs().max() < 1e-4
    centre = in_float32(steep, pitch, GREEN, z)[75, 103]  # the beam has moved 0.75 z sideways
    assert abs(centre - np.exp(2j * np.pi * (0.8 + 0.6 * 0.75))) < 0.05


@pytest.mark.parametrize(
    ("distance", "aperture", "bound"),
    [(0, None, 1e-6), (0.001, None, 1e-3), (-0.0082, None, 1e-3), (0.02, None, 1e-3),
     (0, 0.707, 0.015), (0.0082, 0.707, 0.015), (0.05, 0.707, 0.015), (0.0082, 0.3, 0.015),
     (0.0082, 1.2, 0.015)],
)  # fmt: skip
def test_the_default_padding_meets_its_bound(distance, aperture, bound):
    field = speckle((63, 95))
    want = propagated(field, PITCH, GREEN, distance, aperture, length=3000)
    assert error(in_float32(field, PITCH, GREEN, distance, aperture), want) < bound


def test_wavelengths_planes_batches_and_regions_match_single_calls():
    field = torch.randn(2, 3, 21, 34, dtype=torch.cfloat)
    wavelengths, distances = [640e-9, GREEN, 440e-9], [[0, 1e-3], [1e-4, 2e-3], [-1e-3, 3e-3]]
    result = propagate(field, PITCH, wavelengths, distances, region=(10, 31))
    assert result.shape == (2, 3, 2, 10, 31)
    for colour, plane in np.ndindex(3, 2):
        one = propagate(field[1, colour], PITCH, wavelengths[colour], distances[colour][plane])
        assert error(result[1, colour, plane], one[5:15, 1:32]) < 1e-3
    assert propagate(field[0, 0], PITCH, wavelengths, 1e-3).shape == (3, 21, 34)


def test_gradients_match_finite_differences():
    field = torch.randn(5, 4, dtype=torch.cdouble, requires_grad=True)

    def optics(field):
        return propagate(field, PITCH, GREEN, [1e-4, -3e-4], 0.8, region=(3, 4))

    assert torch.autograd.gradcheck(optics, field, fast_mode=True)
    assert torch.autograd.gradgradcheck(optics, field, fast_mode=True)


@given(st.integers(1, 40), st.integers(1, 40), st.floats(-0.01, 0.01), st.sampled_from([None, 0.5]))
def test_no_size_gains_light(rows, columns, distance, aperture):
    field = speckle((rows, columns))
    result = in_float32(field, PITCH, GREEN, distance, aperture)
    assert result.shape == field.shape
    assert 0 < result.abs().square().sum() < 1.001 * field.size


@pytest.mark.parametrize(
    "optics",
    [(0, GREEN, 0), (6.4, 520, 1), (PITCH, 520, 0.001), (PITCH, GREEN, np.nan), (PITCH, GREEN, []),
     (PITCH, GREEN, 0, -1), (PITCH, GREEN, [[0], [1]]), (PITCH, [GREEN] * 2, 0)],
)  # fmt: skip
def test_impossible_optics_are_refused(optics):
    with pytest.raises(InputError):
        propagate(torch.ones(3, 8, 8), *optics)


def test_asking_for_kernels_that_cannot_run_is_an_error():
    with pytest.raises(DeviceError, match="NVIDIA GPU"):
        propagate(torch.ones(8, 8), PITCH, GREEN, 0, backend="fused")
