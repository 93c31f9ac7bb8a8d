import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

import start
from phaseloop import Pipeline, Scene, load_rig
from phaseloop.kernels import backend
from tests.support import reference
from tests.support.samples import (
    RGB_NM,
    load,
    phaseloop,
    report,
    save,
    scene,
    write_rig,
    write_video,
)
from tests.support.screens import wait_for

ROOT = Path(__file__).parents[1]
RIG = "--rig", "rig.toml"
DEPTH = "--depth", "depth.png", "--depth-unit", "mm"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rig(Path("rig.toml"), wavelengths_nm=RGB_NM)
    picture = (255 * scene().picture.clamp(0, 1).sqrt()).byte().numpy()
    save(Path("picture.png"), picture)
    save(Path("depth.png"), (1000 / scene().depth.clamp(0.1, 2)).numpy().astype(np.uint16))
    write_video(Path("clip.mkv"), [np.roll(picture, 3 * i, 1) for i in range(4)])


def test_solve_reports_the_score_of_the_file_it_wrote():
    assert phaseloop("solve", "picture.png", *DEPTH, *RIG, "-o", "out") == 0
    rig, levels, result = load_rig("rig.toml"), load("out/phase.png"), report(Path("out"))
    target = Pipeline(rig).targets(Scene.read("picture.png", "depth.png", "mm"))
    true = [reference.psnr(levels, rig, target, colour) for colour in range(3)]
    assert result["psnr_db"] == pytest.approx(true, abs=0.2) and min(true) > 30
    assert min(result["ssim"]) > 0.9 and min(result["plane_share"]) > 0.05
    assert abs(load("out/all_in_focus.png").astype(int) - load("picture.png")).mean() < 5

    assert phaseloop("reconstruct", "out/phase.png", *RIG, "-o", "views") == 0
    far = (target.plane == 0).cpu().numpy()
    errors = [
        abs(load(f"views/plane_{p}.png").astype(int) - load("picture.png"))[:, far].mean()
        for p in (0, 2)
    ]
    assert errors[0] < errors[1] / 1.5


def test_one_colour_is_a_grey_file_with_that_colours_pattern():
    for name, options in ("all", []), ("blue", ["--colour", "blue"]):
        assert phaseloop("solve", "picture.png", *RIG, "--iterations", 2, "-o", name, *options) == 0
    assert np.array_equal(load("blue/phase.png"), load("all/phase.png")[2:])


def test_a_black_picture_has_no_brightness():
    assert phaseloop("solve", save(Path("black.png"), np.uint8([[0]])), *RIG, "-o", "out") == 0
    assert (
        report(Path("out"))["brightness"] == [None] * 3 and load("out/all_in_focus.png").max() < 3
    )


def test_an_interrupted_video_resumes_and_then_plays(monkeypatch):
    command = "solve", "clip.mkv", *RIG, "--iterations", 2, "--cold", "-o"
    solve, calls = Pipeline.solve, []

    def flaky(*arguments, **options):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return solve(*arguments, **options)

    assert phaseloop(*command, "whole") == 0
    monkeypatch.setattr(Pipeline, "solve", flaky)
    assert phaseloop(*command, "out") != 0
    assert phaseloop(*command, "out", "--lit-margin") == 2  # another run may not take it over
    assert phaseloop(*command, "out") == 0 and len(calls) == 5
    assert report(Path("out"))["per_frame"] == report(Path("whole"))["per_frame"]
    assert np.array_equal(load("out/phase_0003.png"), load("whole/phase_0003.png"))
    assert phaseloop("play", "out", *RIG, "--headless", "--loop", "--frames", 9, "-o", "live") == 0
    assert report(Path("live"))["frames"] == 9 and report(Path("live"))["iterations"]["max"] == 0


def test_overwriting_needs_asking_and_removes_only_the_commands_own_files():
    assert phaseloop("solve", "clip.mkv", *RIG, "--solver", "dpac", "-o", "out") == 0
    Path("out/notes.txt").write_text("mine")
    again = "solve", "picture.png", *RIG, "--solver", "dpac", "-o", "out"
    assert phaseloop(*again) == 2
    assert phaseloop(*again, "--overwrite", *DEPTH, "--plane", 0) == 2
    assert phaseloop("solve", "out/target.png", *RIG, "-o", "out", "--overwrite") == 2
    assert (
        phaseloop("play", "clip.mkv", *RIG, "--headless", "-o", "out", "--overwrite", "--fps", 0)
        == 2
    )
    assert Path("out/phase_0003.png").exists() and Path("out/target.png").exists()
    assert phaseloop(*again, "--overwrite") == 0
    assert [file.name for file in Path("out").glob("phase*")] == ["phase.png"]
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve none.png", "none.png"),
        ("solve rig.toml", "rig.toml"),
        ("solve picture.png --depth depth.png", "--depth-unit"),
        ("solve picture.png --solver magic", "fast, dpac, gs"),
        ("solve picture.png --iterations -1", "--iterations"),
        ("solve picture.png --plane 3", "0 to 2"),
        ("reconstruct picture.png", "80x60 but the SLM is 96x72"),
        ("play picture.png --headless --monitor HDMI-1", "--monitor"),
        ("play picture.png --headless --patterns --iterations 3", "finished patterns"),
        ("play clip.mkv --headless --frames 0", "--frames"),
    ],
)
def test_bad_input_is_one_sentence_and_writes_nothing(capsys, command, message):
    assert phaseloop(*command.split(), *RIG, "-o", "out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not Path("out").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses such a name")
def test_a_files_name_stays_text_in_the_report():
    name = Path("picture.png").rename("<img src=x onerror=alert(1)> [red].png")
    assert phaseloop("solve", name, *RIG, "--solver", "dpac", "-o", "out") == 0
    page = Path("out/report.html").read_text()
    assert "&lt;img src=x" in page and "<img src=x" not in page


def test_play_takes_a_videos_rate_and_loses_no_frame():
    assert (
        phaseloop("play", "clip.mkv", *DEPTH, *RIG, "--headless", "--iterations", 4, "-o", "out")
        == 0
    )
    result = report(Path("out"))
    assert (result["frames"], result["dropped"], result["target_fps"]) == (4, 0, 25)
    assert min(result["last_frame"]["psnr_db"]) > 25 and load("out/timing.png").std() > 0


def test_a_webcam_is_live_and_its_loss_is_a_fault_with_a_report(monkeypatch, capsys):
    blue = np.full((30, 40, 3), (200, 0, 0), np.uint8)  # OpenCV's order
    reads, released = iter([(True, blue)] * 20 + [(False, None)]), []
    camera = SimpleNamespace(
        isOpened=lambda: True,
        get=lambda _: 0,
        read=reads.__next__,
        release=lambda: released.append(1),
    )
    monkeypatch.setattr(cv2, "VideoCapture", {1: camera}.get)
    assert phaseloop("play", "webcam:1", *RIG, "--headless", "-o", "out") == 1
    result = report(Path("out"))
    assert "Webcam 1 stopped" in capsys.readouterr().err and released
    assert result["frames"] + result["dropped"] == 20 and result["ending"] == "error"
    assert load("out/target.png")[:, 9, 9].tolist() == [0, 0, 200]


@pytest.mark.skipif(os.name == "nt", reason="needs a terminal and signals")
def test_the_status_line_runs_until_ctrl_c_which_leaves_a_report():
    ours, theirs = os.openpty()
    command = [
        sys.executable,
        "-m",
        "phaseloop",
        "play",
        "clip.mkv",
        *RIG,
        "--headless",
        "--loop",
        "-o",
        "out",
    ]
    env = os.environ | {"TERM": "xterm", "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, stderr=theirs, env=env) as process:
        os.close(theirs)
        try:
            wait_for(lambda: b"iterations" in os.read(ours, 4096))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
    assert report(Path("out"))["ending"] == "interrupted"


@pytest.mark.skipif(sys.platform != "linux", reason="others always have a screen")
def test_with_no_screen_the_demo_runs_headless_and_play_says_how():
    env = {k: v for k, v in os.environ.items() if "DISPLAY" not in k} | {"PYTHONPATH": str(ROOT)}

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "phaseloop", *arguments], env=env, capture_output=True, text=True
        )

    demo, play = run("demo", "--frames", "2"), run("play", "clip.mkv", *RIG)
    assert "headless" in demo.stderr and report(Path(demo.stdout.split()[-1]).parent)["frames"] == 2
    assert play.returncode == 1 and "--headless" in play.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, phaseloop.cli; sys.exit('numpy' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_an_unused_gpu_is_said_with_the_remedy(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(backend.shutil, "which", lambda name: name)
    assert phaseloop("solve", "picture.png", *RIG, "--solver", "dpac", "-o", "out") == 0
    assert "present but unused" in capsys.readouterr().err and report(Path("out"))["notes"]
    assert phaseloop("solve", "picture.png", "--device", "cuda") == 1
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(backend, "_importable", lambda module: False)
    assert "pip install cupy-cuda" in backend.gpu_advice()


@pytest.mark.parametrize(
    ("version", "extra"), [("12.8", "[cuda12]"), ("13.0", "[cuda13]"), ("14.1", "[cuda13]")]
)
def test_set_up_installs_the_fused_path_for_the_drivers_cuda(monkeypatch, version, extra):
    monkeypatch.setattr(start.shutil, "which", lambda name: name)
    header = SimpleNamespace(
        stdout=f"| NVIDIA-SMI 580.1  Driver Version: 580.1  CUDA Version: {version} |"
    )
    monkeypatch.setattr(start.subprocess, "run", lambda *_, **__: header)
    assert start.requirements(start.driver_cuda(), False, "")[1][1].endswith(extra)
