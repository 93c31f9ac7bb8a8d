"""Synchronised capture on the simulated table, which knows what each photo really shows."""

import cv2
import numpy as np
import pytest
import torch
from scipy.interpolate import LinearNDInterpolator

from phaseloop import (
    DeviceError,
    Encoder,
    Photographer,
    Scene,
    Settings,
    load_rig,
    open_table,
    solve,
)
from phaseloop.optics.metrics import score
from phaseloop.runtime.frame_code import COUNTS, code_of
from phaseloop.runtime.photos import develop
from tests.support.samples import make_rig, scene, table_options

FAULTS = {
    "missed_triggers": 0.02,
    "incomplete_frames": 0.02,
    "extra_frames": 0.02,
    "slow_flips": 0.1,
}


def spy(table):
    """Makes each photo remember its exposure, and the frames that the panel then held."""
    render = table.camera.render

    class Known(np.ndarray):
        pass

    def remembering(exposure):
        raw = render(exposure).view(Known)
        raw.exposure, raw.held = exposure, table.display.blend(exposure.start, exposure.end)
        return raw

    table.camera.render = remembering


def patterns(rig, seed=0):
    """Endless and hard to tell apart: speckle, flat greys, and pictures that differ in one pixel.
    The alpha channel, which no light sees, holds a serial number."""
    rng, encoder = np.random.default_rng(seed), Encoder(rig)
    picture = solve(scene(rig.region), rig, Settings("dpac", device="cpu")).levels
    for number in range(10**9):
        flat = torch.full_like(picture, number % 256)
        levels = [picture, torch.tensor(rng.integers(0, 256, picture.shape, np.uint8)), flat][
            rng.integers(3)
        ]
        encoder.pack_frame(levels, frame := encoder.empty_frame())
        frame[40, 44:48, 3] = torch.tensor(list(number.to_bytes(4, "big")))
        yield number, frame


def photograph_all(rig, each):
    """Asserts that every photo is of its own pattern, colour and plane."""
    worst = 0
    with open_table(rig) as table:
        spy(table)
        photographer = Photographer(table)
        for plane in range(rig.plane_count):
            for colour in rig.colours:
                photographer.aim(colour, plane)
                for _, (number, frame) in zip(
                    range(each), patterns(rig.only(colour), plane), strict=False
                ):
                    (raw,) = photographer.photograph(frame)
                    serial = number.to_bytes(4, "big")
                    share = sum(s for s, held in raw.held if held[40, 44:48, 3].tobytes() == serial)
                    assert (raw.exposure.light, raw.exposure.focus) == ({colour: 1}, plane)
                    worst = max(worst, 1 - share)
    print(
        f"worst share of another pattern: {worst:.1%}",
        photographer.shutter.retakes,
        photographer.by_marker,
    )
    assert worst < 0.1
    return photographer


def test_ten_thousand_captures_among_faults_are_all_right_and_none_is_lost():
    photographer = photograph_all(make_rig(**table_options(2, colours=3, **FAULTS)), 1667)
    retakes = photographer.shutter.retakes
    assert min(retakes[kind] for kind in ("missed", "incomplete", "extra", "stale")) > 100
    assert photographer.by_marker < 200  # speckle sometimes spills over so small a code


@pytest.mark.parametrize(
    "optics", [{"region": (80, 96)}, {"aperture": None, "planes_mm": [15, 16]}]
)
def test_with_no_room_for_a_code_markers_prove_the_pattern(optics):
    rig = make_rig(**table_options(2, camera={"exposure_ms": 8}, **FAULTS) | optics)
    assert photograph_all(rig, 150).by_marker == 300


@pytest.mark.parametrize("orientation", range(8))
def test_the_code_is_read_by_any_camera(orientation):
    camera = {"trigger": "software"} if orientation > 5 else {}
    simulation = {
        "camera_orientation": orientation,
        "camera_colour": orientation % 2 == 1,
        "seed": orientation,
    }
    rig = make_rig(**table_options(1, 3, camera=camera, **simulation, **FAULTS))
    assert photograph_all(rig, 20).by_marker == 0


def test_a_display_that_is_always_slower_than_the_settling_time():
    rig = make_rig(**table_options(1, display_delay_ms=260, response_ms=15))
    assert photograph_all(rig, 30).shutter.retakes["stale"] > 60


def test_a_frame_caught_half_drawn_is_never_another_count():
    codes = set(map(code_of, range(COUNTS)))
    assert len(codes) == COUNTS
    for count in range(COUNTS):
        old, new = code_of(count), code_of(count + 1)
        assert {old & ~drawn | new & drawn for drawn in range(256)} & codes == {old, new}


def test_averaging_lowers_noise():
    def noise(average):
        with open_table(
            rig := make_rig(**table_options(1, camera={"average": average}, **FAULTS))
        ) as table:
            photographer, frame = Photographer(table), next(patterns(rig))[1]
            photographer.aim("green", 0)
            a, b = (
                develop(photographer.photograph(frame), 0, None, None)[50:80, 50:80] for _ in "ab"
            )
        return np.std(a.astype(float) - b)

    assert noise(9) < noise(1) / 2.3


def test_what_cannot_be_proven_is_an_error(monkeypatch):
    def fails(message, sabotage=lambda table: None, later=False, **options):
        with open_table(rig := make_rig(**table_options(1, 3, **options))) as table:
            photographer = Photographer(table)
            if later:
                photographer.aim("red", 0)
            sabotage(table)
            with pytest.raises(DeviceError, match=message):
                photographer.photograph(next(patterns(rig))[1]) if later else photographer.aim(
                    "red", 0
                )

    def freeze(table):
        table.display.present = lambda frame: None

    def swap_lasers(table):
        flash = table.controller.flash
        table.controller.flash = lambda colour, exposure: flash("blue", exposure)

    fails("saturates", camera={"exposure_ms": 100})
    fails("does not show", freeze)
    fails("no longer shows", freeze, later=True)
    fails("sees blue", swap_lasers, camera_colour=True)
    fails("missed.*wire", lambda table: setattr(table.controller, "on_pulse", lambda *_: None))


@pytest.mark.parametrize(("flaws", "low", "high"), [(0, 33, 99), (1, 19.5, 22.5)])
def test_how_well_ideal_optics_predict_the_simulated_camera(data, flaws, low, high):
    """The photos are taken back to SLM pixels by the camera's true geometry."""
    rig = load_rig("simulated").only("green")
    rig = rig.model_copy(update={"simulation": rig.simulation.model_copy(update={"flaws": flaws})})
    scenes = [
        Scene.read(data / "rgbd/piano", None, "relative"),
        *map(Scene.read, sorted(data.glob("photos/*.png"))),
    ]
    holograms, psnrs = [solve(s, rig, Settings(iterations=8, device="cpu")) for s in scenes], []
    with open_table(rig) as table:
        photographer = Photographer(table)
        for plane in 0, 4, 7:
            sees = table.camera.sensor.sees("green", plane)[::8, ::8]
            where = 8.0 * np.indices(sees.shape[:2])[::-1].transpose(1, 2, 0)
            to_camera = LinearNDInterpolator(sees.reshape(-1, 2), where.reshape(-1, 2))
            lookup = to_camera(*np.meshgrid(np.arange(64, 448), np.arange(32, 288))).astype("f")
            photographer.aim("green", plane)
            for hologram in holograms:
                photo = photographer.capture(hologram.levels)
                amplitude = torch.tensor(
                    cv2.remap(np.sqrt(photo, dtype=np.float32), lookup, None, cv2.INTER_CUBIC)
                )
                psnrs += score(amplitude[None], hologram.stack[:, plane]).psnr_db
    print(f"flaws {flaws}: {np.mean(psnrs):.1f} dB")
    assert low < np.mean(psnrs) < high


@pytest.mark.parametrize(
    "encoding", [{}, {"sign": -1, "full_turn_level": 200, "flip_horizontal": True}]
)
def test_a_flawless_table_agrees_with_our_optics_in_any_encoding(encoding):
    rig = make_rig(**table_options(2, flaws=0), encoding=encoding)
    hologram = solve(scene(rig.region), rig, Settings(device="cpu"))
    with open_table(rig) as table:
        beam = table.camera.beams["green"]
        fine = beam.intensity(beam.phase(hologram.levels[0].numpy()), 1)
    amplitude = torch.tensor(fine).view(80, 2, 96, 2).mean((1, 3)).sqrt()[8:72, 20:76]
    assert score(amplitude[None], hologram.stack[:, 1]).psnr_db[0] > 33
