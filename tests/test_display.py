"""The SLM window on real X servers. Another client reads what each server shows."""

import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from tests.support.needs import need
from tests.support.samples import RGB_NM, load, noise, report, save, write_rig
from tests.support.screens import DESKTOP, SLM, wait_for

PATTERN = noise(3, *SLM)


@pytest.fixture
def pattern(tmp_path):
    return save(tmp_path / "phase.png", PATTERN.transpose(1, 2, 0))


@pytest.fixture
def rig(tmp_path):
    return lambda shape=SLM, **slm: write_rig(
        tmp_path / "rig.toml", shape, (200, 280), slm=slm, wavelengths_nm=RGB_NM
    )


def showing(screen, *arguments):
    process = screen.phaseloop("show", *arguments)
    assert "Showing" in process.stdout.readline(), process.stderr.read()
    return process


def ends(process, status, message=""):
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == status and message in errors and "Traceback" not in errors, errors


@pytest.mark.parametrize("window_manager", [False, True, True, True])
def test_every_bit_reaches_the_named_monitor_and_no_other(
    two_monitors, rig, pattern, window_manager
):
    if window_manager:  # several times, because the race with it is lost only sometimes
        two_monitors.start_window_manager()
    process = showing(two_monitors, pattern, "--rig", rig(), "--monitor", "DUMMY1")
    assert np.array_equal(two_monitors.pixels(), PATTERN)
    assert not two_monitors.pixels(DESKTOP, 0).any()
    process.send_signal(signal.SIGINT)
    ends(process, 0)


def test_a_plm_is_shown_its_electrodes(one_monitor, tmp_path):
    mirrors = SLM[0] // 2, SLM[1] // 2
    rig = write_rig(tmp_path / "rig.toml", mirrors, mirrors, encoding={"plm": True})
    levels = np.full(mirrors, 16 * 4 + 8, np.uint8)  # the state with no electrode on
    levels[0, 0] = 16 * 12 + 8  # and that with all four
    process = showing(one_monitor, save(tmp_path / "phase.png", levels), "--rig", rig)
    want = np.zeros((3, *SLM), np.uint8)
    want[:, :2, -2:] = 255
    assert np.array_equal(one_monitor.pixels(left=0), want)
    process.send_signal(signal.SIGINT)
    ends(process, 0)


@pytest.mark.parametrize(
    ("slm", "options", "channels"),
    [
        ({"channel_order": "gbr"}, [], [1, 2, 0]),
        ({"panel": "mono"}, ["--colour", "blue"], [2, 2, 2]),
    ],
)
def test_channels_on_a_server_with_no_gamma_or_refresh(
    one_monitor, rig, pattern, slm, options, channels
):
    process = showing(one_monitor, pattern, "--rig", rig(**slm), "--seconds", 2, *options)
    assert np.array_equal(one_monitor.pixels(left=0), PATTERN[channels])
    ends(process, 0)


@pytest.mark.parametrize(
    ("path", "transport"), [("shared", "CUDA to OpenGL"), ("refused", "host memory")]
)
def test_a_gpus_frame_by_either_path(one_monitor, rig, pattern, path, transport):
    need(find_spec("cuda"), "cuda-bindings")
    process = one_monitor.start(
        sys.executable, "-m", "tests.support.fake_cuda_gl", rig(), pattern, path
    )
    assert process.stdout.readline().strip() == transport, process.stderr.read()
    assert np.array_equal(one_monitor.pixels(left=0), PATTERN)
    pattern.unlink()
    ends(process, 0)


def test_the_wrong_monitor_is_refused(two_monitors, rig):
    def show(*options):
        return two_monitors.phaseloop("show", "flat", "--rig", rig(), "--seconds", 0, *options)

    ends(show("--monitor", "DUMMY0"), 2, "DUMMY0 (640x480) is not the SLM's size")
    ends(show("--monitor", "HDMI-1"), 2, "DUMMY1 (322x250)")
    two_monitors.set_mode("DUMMY0", SLM)
    ends(show(), 2, "Several monitors")


def test_a_gamma_ramp_is_an_error_when_it_comes_and_while_it_stays(two_monitors, rig):
    process = showing(two_monitors, "flat", "--rig", rig())
    two_monitors.run("xrandr", "--output", "DUMMY1", "--gamma", "1:1:1.05")
    ends(process, 1, "gamma ramp")
    doctor = two_monitors.phaseloop("doctor", "--rig", rig())
    assert "FAIL  monitors: Monitor DUMMY1 has a gamma" in doctor.communicate()[0]
    assert doctor.returncode == 1


def test_of_two_monitors_of_one_size_the_named_one_is_used(two_monitors, rig, pattern):
    two_monitors.set_mode("DUMMY0", SLM)
    two_monitors.start_window_manager()
    showing(two_monitors, pattern, "--rig", rig(monitor="DUMMY1"))
    assert np.array_equal(two_monitors.pixels(), PATTERN) and not two_monitors.pixels(left=0).any()


def test_a_change_of_mode_is_an_error(two_monitors, rig):
    process = showing(two_monitors, "flat", "--rig", rig())
    two_monitors.set_mode("DUMMY1", (300, 400))
    ends(process, 1, "now shows 400x300")


def test_a_lost_monitor_ends_play_with_an_error_and_a_report(two_monitors, rig, pattern, tmp_path):
    process = two_monitors.phaseloop(
        "play", pattern, "--rig", rig(), "--loop", "-o", tmp_path / "out"
    )
    wait_for(lambda: np.array_equal(two_monitors.pixels(), PATTERN))
    two_monitors.run("xrandr", "--output", "DUMMY1", "--off")
    two_monitors.run("xrandr", "-q")
    ends(process, 1, "disconnected")
    assert report(tmp_path / "out")["display"] == {
        "name": "DUMMY1",
        "transport": "host memory",
        "vsync": False,
    }


def test_play_shows_the_solved_pattern_while_the_preview_refocuses(two_monitors, rig, tmp_path):
    need(shutil.which("xdotool"), "xdotool")
    screen, picture = (
        two_monitors,
        save(tmp_path / "blocks.png", noise(10, 14, 3).repeat(20, 0).repeat(20, 1)),
    )
    screen.start_window_manager()
    options = picture, "--rig", rig(), "--iterations", 1, "--device", "cpu", "-o"
    ends(screen.phaseloop("solve", *options, tmp_path / "solved"), 0)
    process = screen.phaseloop("play", *options, tmp_path / "out", "--loop", "--fps", 5)
    want = load(tmp_path / "solved/phase.png")
    wait_for(lambda: np.array_equal(screen.pixels(), want))

    def preview(plane):
        window = screen.run(
            "timeout", "30", "xdotool", "search", "--sync", "--name", f"plane {plane}"
        )
        return window.split()[0], screen.pixels((200, 200), 200)[:, 120:]

    window, in_focus = preview(1)
    screen.run("xdotool", "windowactivate", "--sync", window, "key", "Up")
    assert in_focus.std() > 30 and not np.array_equal(preview(2)[1], in_focus)
    assert np.array_equal(screen.pixels(), want)  # although the SLM has lost the focus
    screen.run("xdotool", "key", "Escape")
    ends(process, 0)
    assert report(tmp_path / "out")["ending"] == "stopped"


def test_a_model_can_be_trained_after_a_window_was_open(one_monitor):
    """In a new process, since the order in which libraries load is the point."""
    program = (
        "import torch; from phaseloop.drivers.viewer import Viewer;"
        "Viewer((60, 80), print, None).close(); torch.optim.Adam([torch.zeros(1)])"
    )
    assert subprocess.run([sys.executable, "-c", program], env=one_monitor.env).returncode == 0
