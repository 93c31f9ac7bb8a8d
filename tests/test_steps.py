"""Each step of a calibration, against the simulated table's truth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from phaseloop import Calibration, DeviceError, Encoder, Photographer, open_table
from phaseloop.analysis.autofocus import sharpest
from phaseloop.calib.charts import dot_grid, draw_dots
from phaseloop.calib.matching import find_dots, fit_warp
from phaseloop.calib.procedure import measure
from phaseloop.calib.reporting import Observer
from phaseloop.calib.steps.response import phase_steps
from phaseloop.files.calibration import Warp
from phaseloop.optics.warp import Resampler, camera_points
from tests.support import truth
from tests.support.samples import CPU, make_rig, table_options


def table_rig(encoding=None, steps=(60, 160), optics=None, **simulation):
    options = table_options(2, **{"camera_width": 200, "camera_height": 200} | simulation)
    if "lens" in options["devices"]:
        options["devices"]["lens"] = {"plane_steps": list(steps)}
    return make_rig(**options | {"region": (64, 80)} | (optics or {}), encoding=encoding)


def measured(table, folder, until=None):
    calibration = Calibration(folder, table.rig, extend=True)
    measure(table, calibration, table.rig.colours, CPU, Observer(), until)
    return calibration


def test_a_table_that_its_rig_file_gets_wrong_is_found_out(tmp_path):
    true = table_rig(
        {"sign": -1, "full_turn_level": 205}, seed=11, display_delay_ms=120, response_ms=15,
        camera={"gain_db": 14}, camera_colour=True, camera_width=320, camera_height=320,
    )  # fmt: skip
    stated = table_rig(steps=(95, 190), optics={"aperture": 0.55}, camera={"gain_db": 14})
    with open_table(true) as table:
        calibration = measured(replace(table, rig=stated), tmp_path)
        laser, timing = calibration.laser("green"), calibration.stored.timing
        assert 2e-3 < laser.exposure.seconds < 6e-3  # the rig's saturates
        assert timing.latency_ms == pytest.approx(120, abs=9)
        assert 120 + 4 * 15 < timing.settle_ms < 120 + 8 * 15
        assert truth.response_error(table, laser.response, "green") < 0.05
        iris = laser.iris.radius, laser.iris.down, laser.iris.across
        assert iris == pytest.approx(table.camera.beams["green"].iris, abs=0.01)
        assert np.abs(truth.focus_errors(table, calibration, "green")).max() < 0.1e-3
        for plane in 0, 1:
            assert truth.registration_error(table, calibration, "green", plane, True) < 0.15


def test_white_balance_evens_out_the_lasers(tmp_path):
    rig = table_rig(colours=3, seed=4, optics={"planes_mm": [0.3, 0.9]}, without=["lens"])
    prompts = []
    with open_table(rig, prompt=prompts.append) as table:
        balance = np.square(measured(table, tmp_path).white_balance())
        flat, whites = torch.full((1, *rig.shape), 128, dtype=torch.uint8), []
        for colour in rig.colours:
            beam = table.camera.beams[colour]
            whites.append(
                beam.power * beam.intensity(beam.phase(flat[0].numpy()), 1)[16:-16, 16:-16].mean()
            )
    assert np.ptp(whites) > 0.08 * np.mean(whites) and max(balance) == 1
    assert np.ptp(whites * balance) < 0.03 * np.mean(whites)
    assert prompts and all("Focus the camera" in prompt for prompt in prompts)


@pytest.mark.parametrize("planes_mm", [[0.0], [-2.0]])
def test_the_response_is_measured_at_the_slm_itself_and_behind_it(tmp_path, planes_mm):
    rig = table_rig(optics={"planes_mm": planes_mm, "planes_diopters": [0]}, steps=[50], seed=3)
    with open_table(rig) as table:
        response = measured(table, tmp_path, "response").laser("green").response
        assert truth.response_error(table, response, "green") < 0.06


def break_response(table):
    table.camera.beams["green"].response *= 0.02


def break_laser(table):
    table.camera.beams["green"].power = 0.0


def break_lens(table):
    table.camera._focus = lambda: 0.5


def break_view(table):
    read = table.camera.sensor.read
    table.camera.sensor.read = lambda *light: np.where(
        np.arange(200) < 100, read(*light), 1300
    ).astype("u2")


@pytest.mark.parametrize(
    ("breaking", "before", "step", "key", "cause"),
    [
        (break_laser, None, "exposure", "exposure", "almost no light"),
        (break_response, "timing", "response", "response", "polarisation"),
        (break_lens, "iris", "focus", "lens_steps", "No position of the lens"),
        (break_view, "focus", "registration", "registration", "must see the whole region"),
    ],
)
def test_a_failed_step_says_why_shows_its_photo_and_stores_nothing(
    tmp_path, breaking, before, step, key, cause
):
    with open_table(table_rig(camera_orientation=0)) as table:
        if before:
            measured(table, tmp_path, before)
        breaking(table)
        with pytest.raises(DeviceError, match=f"{step} failed.*{cause}.*failed.png"):
            measured(table, tmp_path, step)
    stored = Calibration(tmp_path, table.rig, extend=True)
    assert (dict(stored.stored) | dict(stored.laser("green")))[key] is None
    assert cv2.imread(str(tmp_path / "failed.png")).shape == (200, 200, 3)
    assert not table.controller.light


def test_a_flat_response_is_refused_whatever_its_noise():
    rng = np.random.default_rng(0)
    offsets, noise = rng.uniform(0, 6, 500), rng.normal(0, 0.01, (33, 500))
    rise = np.linspace(0, 1, 33)[:, None] ** 1.4 * 7
    assert np.abs(phase_steps(2 + np.cos(rise + offsets) + noise) - rise[:, 0]).max() < 0.02
    for weak in 0, 0.2:
        with pytest.raises(DeviceError, match="flat"):
            phase_steps(2 + np.cos(weak * rise + offsets) + noise)


@pytest.mark.parametrize("orientation", range(8))
def test_dots_are_matched_at_any_scale_and_orientation_with_some_missing(orientation):
    shape, rng = (160, 240), np.random.default_rng(orientation)
    scale = [0.7, 1, 2.3, 4][orientation % 4]
    side = int(300 * scale)
    y, x = (np.indices((side, side)) - side / 2) / (120 * scale)
    x, y = (-x if orientation & 1 else x), (-y if orientation & 2 else y)
    point = (y + 1j * x if orientation & 4 else x + 1j * y) * np.exp(0.1j)
    point = 120 * point * (1 + 0.03 * abs(point) ** 2) / (1 + 0.04 * point.real) + 119.5 + 79.5j
    sees = np.dstack([point.real, point.imag]).astype(np.float32)
    centres = dot_grid(shape, 16, 8)
    numbers, shown = np.arange(len(centres)), rng.uniform(size=len(centres)) > 0.25

    def photo(lit):
        seen = cv2.remap(
            draw_dots(shape, centres[lit & shown], 2.5) ** 2, sees, None, cv2.INTER_CUBIC
        )
        seen[5:9, 5:9] = 0.5  # a glint
        return (seen * (1 + 0.2 * x) + rng.normal(0, 0.005, seen.shape)).astype(np.float32)

    read, seen = find_dots(photo(shown), [photo(numbers >> bit & 1 == 1) for bit in range(8)])
    read[0] ^= 8  # and one is misread
    known = read < len(centres)
    match = fit_warp(centres[read[known]], seen[known], 16, shape, (side, side))
    found = cv2.remap(sees, camera_points(match.warp, shape).float().contiguous().numpy(), None, 1)
    misses = (found - np.dstack(np.indices(shape)[::-1]))[8:-8, 8:-8]
    assert np.sqrt(np.square(misses).sum(2).mean()) < 0.15


@pytest.mark.parametrize("zoom", [1, 2, 3])
def test_resampling_keeps_positions_also_when_it_averages(zoom):
    terms = [(0, 0, 50.0, 40.0), (1, 0, 10.0 * zoom, 0.0), (0, 1, 0.0, 10.0 * zoom)]
    y, x = np.indices((90, 110))
    resampler = Resampler(Warp(camera=(90, 110), terms=terms), (10, 20), CPU)
    rows, columns = np.indices((10, 20))
    wanted = 300 * (50 + zoom * (columns - 9.5)) + 100 * (40 + zoom * (rows - 4.5))
    assert np.abs(resampler((300 * x + 100 * y).astype(np.uint16)) - wanted).max() <= 1


@pytest.mark.parametrize(("peak", "guess"), [(123.4, 100), (400, 100), (3, 200)])
def test_autofocus_climbs_to_a_peak_far_from_its_guess(peak, guess):
    focus = sharpest(lambda at: 1 / (1 + ((at - peak) / 40) ** 2), guess, 30, 2, 0)
    assert focus.is_clear and focus.position == pytest.approx(peak, abs=0.5)
    assert min(focus.scores) >= 0


def test_a_measured_response_encodes_and_a_changed_gain_is_refused(tmp_path):
    with open_table(table_rig({"sign": -1})) as table:
        calibration = measured(table, tmp_path, "response")
        true = torch.tensor(table.camera.beams["green"].response)
    phase = torch.linspace(0.3, 6, 96).expand(1, 80, 96)
    levels = Encoder(table.rig, CPU, calibration).encode(phase)
    nominal = Encoder(table.rig).encode(phase)
    assert (true[levels.long()] - phase).std() < 0.02 < (true[nominal.long()] - phase).std() / 3
    rig = table_rig({"sign": -1}, camera={"gain_db": 3})
    with open_table(rig) as table, pytest.raises(ValueError, match="gain_db"):
        Photographer(table, Calibration(tmp_path, rig)).aim("green", 0)
