"""The commands that drive a table: on the simulated one, and with the real firmware in simavr."""

import io
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from phaseloop import Encoder
from phaseloop.files.dataset import find_patterns
from phaseloop.runtime.frame_code import grey_frame
from phaseloop.sim.controller import SimulatedLens
from tests.support.fake_pyspin import Device
from tests.support.samples import load, make_rig, phaseloop, report, save, table_options, write_rig
from tests.support.screens import SLM, wait_for

CAPTURE = "capture", "patterns", "--rig", "rig.toml", "-o", "set"
PLAY = "play", "patterns", "--rig", "rig.toml", "--patterns", "--no-preview", "-o", "run"
SHADES = np.linspace(0.1, 0.9, 6)


def rig(*arguments, **options):
    write_rig(Path("rig.toml"), **table_options(*arguments, **options))


@pytest.fixture(autouse=True)
def patterns(tmp_path, monkeypatch):
    """Each shows an even grey, brighter than the last, so a photo tells which it is of."""
    monkeypatch.chdir(tmp_path)
    for index, shade in enumerate(SHADES):
        save(
            Path(f"patterns/p{index}.png"),
            grey_frame(Encoder(make_rig(**table_options())), shade)[..., :3].numpy(),
        )


def shade(file):
    """Of the middle of a photo; white half fills the sensor."""
    photo = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
    assert photo.dtype == np.uint16
    return photo[54:74, 54:74].mean() / 32768


def assert_whole_and_right(folder="set"):
    files = list(Path(folder).glob("**/captured/*.png"))
    for file in files:
        assert shade(file) == pytest.approx(SHADES[int(file.stem[1])], abs=0.04), file
    return len(files)


def test_the_data_sets_layout_and_one_sweep_of_the_lens(monkeypatch):
    rig(3, colours=3, flaws=0, missed_triggers=0.05, slow_flips=0.2)
    moves, move = [], SimulatedLens.move_to
    monkeypatch.setattr(
        SimulatedLens, "move_to", lambda lens, steps: (moves.append(steps), move(lens, steps))
    )
    assert phaseloop(*CAPTURE, "--test", 0.2) == 0
    assert assert_whole_and_right() == 54 and moves == sorted(moves)
    assert {
        split: len(list(Path("set/blue", split, "phase").iterdir()))
        for split in ("train", "val", "test")
    } == {"train": 4, "val": 1, "test": 1}
    assert np.array_equal(load("set/red/train/phase/p0.png"), load("patterns/p0.png")[:1])
    assert Path("set/red/val/captured/p5_2.png").exists()
    again = find_patterns(Path("set"), ["blue"], 0.5, 0)  # a data set's own splits are kept
    assert [pattern.split for pattern in again] == ["train"] * 4 + ["val", "test"]


def test_an_unplugged_camera_keeps_what_was_done_and_the_next_run_resumes(capsys):
    rig(flaws=0, unplug_camera_after=32)
    assert phaseloop(*CAPTURE) == 1 and "unplugged" in capsys.readouterr().err
    done = {file: file.stat().st_mtime_ns for file in Path("set").glob("*/captured/*")}
    assert 0 < assert_whole_and_right() < 12

    rig(flaws=0, camera={"exposure_ms": 10})
    assert phaseloop(*CAPTURE) == 2 and "other settings (camera)" in capsys.readouterr().err
    rig(flaws=0)
    assert phaseloop(*CAPTURE) == 0 and assert_whole_and_right() == 12
    assert all(file.stat().st_mtime_ns == time for file, time in done.items())

    Path("patterns/p0.png").unlink()
    assert phaseloop(*CAPTURE) == 2
    assert phaseloop("capture", "set", *CAPTURE[2:], "--overwrite") == 2  # they are its inputs
    assert phaseloop(*CAPTURE, "--overwrite", "--plane", 1) == 0 and assert_whole_and_right() == 5


def test_colours_can_be_captured_in_separate_runs():
    rig(1, colours=3, flaws=0)
    for colour, count in ("red", 6), ("blue", 12), ("red", 12):
        assert phaseloop(*CAPTURE, "--colour", colour) == 0 and assert_whole_and_right() == count


def test_every_real_driver_together(one_monitor, board):
    """The OpenGL window, the firmware, and a fake camera that looks at the X server's pixels."""
    options = table_options(
        2, without=["simulation"], camera={"trigger": "software"}, arduino={"port": board.port}
    )
    options |= {"shape": SLM, "region": (200, 240)}
    write_rig(Path("rig.toml"), **options, slm={"settle_ms": 20})
    for index, level in enumerate(SHADES):
        save(
            Path(f"patterns/p{index}.png"),
            grey_frame(Encoder(make_rig(**options)), level)[..., 0].numpy(),
        )
    one_monitor.env["PYTHONPATH"] = str(Path(__file__).parents[1])
    process = one_monitor.start(sys.executable, "-m", "tests.support.camera_on_screen", *CAPTURE)
    said, errors = process.communicate(timeout=100)
    assert "12 of 12" in said and "marker" not in errors and assert_whole_and_right() == 12, errors
    assert len(board.times("green", 1)) > 12 and not board.lit() and board.times("lens", 100)


def test_a_person_is_asked_for_what_the_rig_cannot_do(monkeypatch, capsys):
    rig(2, colours=3, flaws=0, without=["arduino", "lens"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n" * 4))
    assert phaseloop(*CAPTURE) == 2 and "needs a person" in capsys.readouterr().err
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n" * 20))
    assert phaseloop(*CAPTURE) == 0 and assert_whole_and_right() == 36
    asked = capsys.readouterr().err
    assert asked.count("Focus the camera") == 2 and asked.count("only the blue laser") == 2
    assert asked.rindex("Switch off all") > asked.rindex("Switch on")


def test_a_wrong_pattern_or_a_missing_camera_is_refused_before_anything_starts():
    rig(without=["camera"])
    assert phaseloop(*CAPTURE) == 2 and phaseloop(*PLAY, "--record") == 2
    rig()
    assert phaseloop(*PLAY, "--camera") == 2 and phaseloop(*PLAY, "--focus", 0) == 2
    save(Path("patterns/z.png"), np.zeros((9, 9), np.uint8))
    assert phaseloop(*CAPTURE) == 2 and not Path("set").exists()


@pytest.mark.parametrize("colours", [1, 3])
def test_play_records_each_photo_under_its_frames_id(colours):
    rig(2, colours, flaws=0, slow_flips=0.3, missed_triggers=0.02, camera={"exposure_ms": 16.667})
    assert phaseloop(*PLAY, "--record", "--loop", "--frames", 14, "--fps", 5) == 0
    camera, share = report(Path("run"))["camera"], 0.6 if colours == 3 else 1  # of the time lit
    frames = {int(file.stem[-6:]): file for file in Path("run").glob("camera_*.png")}
    assert len(frames) == camera["saved"] > 5
    for frame in set(frames) - set(camera["unsettled"]):
        assert shade(frames[frame]) / share == pytest.approx(SHADES[frame % 6], abs=0.05)


def test_align_shows_the_camera_and_warns_of_saturation(capsys):
    for exposure, saturated in (10, False), (200, True):
        rig(camera={"exposure_ms": exposure})
        assert (
            phaseloop("align", "--rig", "rig.toml", "--headless", "--seconds", 0, "-o", exposure)
            == 0
        )
        assert ("SATURATED" in capsys.readouterr().out) == saturated
        assert (load(f"{exposure}/camera.png").T == (255, 0, 255)).all(2).any() == saturated


def test_aligns_keys(one_monitor):
    rig()
    process = one_monitor.phaseloop("align", "--rig", "rig.toml")

    def titled(text):
        return one_monitor.run("timeout", "30", "xdotool", "search", "--sync", "--name", text)

    window = titled("crosshair at plane 1, lens at step 100").strip()
    one_monitor.run("xdotool", "windowfocus", window, "key", "Down", "p", "bracketright", "minus")
    titled("chart at plane 0, lens at step 5, exposure 8.33")
    one_monitor.run("xdotool", "key", "Escape")
    assert process.wait(30) == 0


def test_doctor_checks_each_device_and_lights_nothing(board, pyspin, capsys):
    pyspin(device := Device())
    board.on_trigger = device.pulse
    rig(2, 3, ["simulation"], arduino={"port": board.port})
    phaseloop("doctor", "--rig", "rig.toml")
    said = capsys.readouterr().out
    assert all(f"ok    {name}" in said for name in ("Arduino", "lens", "camera"))
    board.tell("s")
    board.on_trigger = lambda seconds: None
    assert phaseloop("doctor", "--rig", "rig.toml") == 1
    said = capsys.readouterr().out
    assert "FAIL  Arduino: Pin 2 sees 0" in said and "trigger's wire" in said
    assert not board.times("red") + board.times("green") + board.times("blue")


def test_strobing_without_a_sync_line_is_an_error(board, capsys):
    rig(2, 3, arduino={"port": board.port})
    board.tell("s")
    assert phaseloop(*PLAY, "--loop") == 1 and "No sync pulses" in capsys.readouterr().err


def test_a_headless_run_lights_no_real_laser(board):
    rig(2, 1, ["simulation"], arduino={"port": board.port})
    assert phaseloop(*PLAY, "--headless") == 0 and not board.times("received")


MISHAPS = {
    "Ctrl-C": (signal.SIGINT, ""),
    "SIGKILL": (signal.SIGKILL, ""),
    "Arduino unplugged": ("u", "unplugged"),
    "garbage to the Arduino": ("g", "garbage"),
    "garbage from it": ("G", "garbage"),
    "camera unplugged": (None, "unplugged"),
}


@pytest.mark.parametrize("command", ["capture", "play"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_after_a_mishap_the_lasers_are_off_and_nothing_is_lost(board, command, mishap):
    cause, message = MISHAPS[mishap]
    options = {"flaws": 0, "display_delay_ms": 0, "response_ms": 1, "arduino": {"port": board.port}}
    options |= {"unplug_camera_after": 31} if cause is None else {}
    if command == "capture":
        arguments, progress = CAPTURE, "set/train/captured/p1_0.png"
    else:
        arguments = *PLAY, "--loop", "--fps", "10", *["--record"] * (cause is None)
    write_rig(Path("rig.toml"), **table_options(2, **options), slm={"settle_ms": 30})
    with subprocess.Popen(
        [sys.executable, "-m", "phaseloop", *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_for(Path(progress).exists if command == "capture" else board.lit)
            struck = board.now()
            if isinstance(cause, str):
                board.tell(cause)
            elif cause:
                process.send_signal(cause)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    wait_for(lambda: not board.lit(), 5)
    assert board.last_light() - board.times("received")[-1] < 0.5e6
    assert cause is None or board.last_light() - struck < 1e6
    assert message in errors and "Traceback" not in errors
    assert process.returncode == 1 or not message
    if command == "capture":
        assert 0 < assert_whole_and_right() < 12
        write_rig(Path("rig.toml"), **table_options(2, flaws=0))
        assert phaseloop(*CAPTURE) == 0 and assert_whole_and_right() == 12
