"""`calibrate` as a user runs it, and what uses its result."""

import io
import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from phaseloop import (
    Calibration,
    Encoder,
    Fit,
    Photographer,
    Pipeline,
    Scene,
    Settings,
    fit_table,
    load_model,
    load_rig,
    open_table,
)  # fmt: skip
from phaseloop.calib.pool import Pool
from phaseloop.files.dataset import DataSet
from phaseloop.kernels.hop import centred
from phaseloop.optics.metrics import score
from phaseloop.optics.reconstruct import all_in_focus
from tests.support import truth
from tests.support.other_display import OtherDisplay
from tests.support.samples import (
    CPU,
    RGB_NM,
    load,
    make_rig,
    noise,
    phaseloop,
    report,
    save,
    scene,
    table_options,
    write_rig,
)  # fmt: skip

OPTIONS = table_options(2, seed=7, camera_width=200, camera_height=200) | {"region": (64, 80)}
OPTIONS["devices"]["lens"] = {"plane_steps": [50, 150]}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has rig.toml, its calibration in cal/, and picture.png with depth.npy."""
    folder = tmp_path_factory.mktemp("table")
    rig = write_rig(folder / "rig.toml", **OPTIONS)
    add, added = DataSet.add, []

    def interrupted(*arguments):
        if len(added) >= 9:
            raise KeyboardInterrupt
        added.append(add(*arguments))

    command = "calibrate", "--rig", rig, "--patterns", 16, "-o", folder / "cal"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DataSet, "add", interrupted)
        assert phaseloop(*command) == 130
    before = stamps(folder / "cal", "**/*.png")
    assert phaseloop(*command) == 0
    assert before.items() < stamps(folder / "cal", "**/*.png").items()  # nothing was done twice
    demo = scene((64, 80))
    save(folder / "picture.png", (255 * demo.picture.clamp(0, 1) ** 0.45).byte().numpy())
    np.save(folder / "depth.npy", demo.depth.numpy())
    return folder


@pytest.fixture
def here(home, tmp_path, monkeypatch):
    shutil.copytree(home, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def stamps(folder, files="**/*.*"):
    return {file: file.stat().st_mtime_ns for file in Path(folder).glob(files)}


def solve(*options, rig="rig.toml"):
    depth = "--depth", "depth.npy", "--depth-unit", "relative"
    return phaseloop("solve", "picture.png", *depth, "--rig", rig, *options)


def psnr_of(intensities, target, rig):
    stack = torch.tensor(intensities[(..., *centred(rig.region, rig.shape))] * 1.0).float().sqrt()
    return score(all_in_focus(stack[None], target.plane.cpu()), target.amplitude.cpu()).psnr_db[0]


def test_holograms_are_10_db_better_on_the_table_and_the_report_knows(here):
    assert solve("-o", "plain") == solve("--calibration", "cal", "-o", "model") == 0
    assert solve("--calibration", "cal", "--solver", "citl", "--iterations", 6, "-o", "citl") == 0
    rig = load_rig("rig.toml")

    target = Pipeline(rig).targets(Scene.read("picture.png", "depth.npy", "relative"))
    captured = {}
    with open_table(rig) as table:
        capture = Photographer(table, Calibration("cal", rig)).capture_at
        for name in "plain", "model", "citl":
            levels = torch.tensor(load(here / name / "phase.png"))
            photos = np.stack([capture(levels, "green", plane) for plane in (0, 1)])
            captured[name] = psnr_of(photos, target, rig)
    assert captured["model"] > max(30, captured["plain"] + 10)
    assert captured["citl"] > captured["model"]
    assert report(here / "model")["psnr_db"][0] == pytest.approx(captured["model"], abs=2)
    assert report(here / "citl")["psnr_db"][0] == pytest.approx(captured["citl"], abs=0.5)
    assert report(here / "citl")["scores_are"] == "photographed (simulated table)"


def test_the_camera_in_the_loop_has_a_hand_switched_laser_turned_off(here, monkeypatch, capsys):
    devices = {
        name: keys for name, keys in OPTIONS["devices"].items() if name in ("camera", "simulation")
    }
    write_rig(here / "hands.toml", **OPTIONS | {"devices": devices})
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 99))
    options = "--calibration", "cal", "--solver", "citl", "--iterations", 1, "-o", "out"
    assert solve(*options, rig="hands.toml") == 0
    assert capsys.readouterr().err.rstrip().endswith("Switch off all lasers, then press Enter.")


def test_the_folder_is_data_with_a_picture_of_every_step(home):
    files = {file.name for file in (home / "cal").iterdir() if file.is_file()}
    assert {Path(name).suffix for name in files} == {".json", ".safetensors", ".png", ".html"}
    page = (home / "cal/report.html").read_text()
    pictures = [name for name in files if name.endswith(".png")]
    assert len(pictures) == 8 and all(name in page for name in pictures)
    assert report(home / "cal")["green"]["psnr_db"]["test"] > 35
    rig = load_rig(home / "rig.toml")
    with open_table(rig) as table:
        fitted = Calibration(home / "cal", rig).response("green")
        assert truth.response_error(table, fitted, "green") < 0.05


def test_play_reconstruct_and_capture_take_it(here):
    shared = "--rig", "rig.toml", "--calibration", "cal"
    assert phaseloop("solve", "picture.png", *shared, "--iterations", 3, "-o", "one") == 0
    live = "--headless", "--loop", "--frames", 2, "--iterations", 3
    assert phaseloop("play", "picture.png", *shared, *live, "-o", "live") == 0
    assert report(here / "live")["last_frame"]["psnr_db"] == report(here / "one")["psnr_db"]
    assert phaseloop("reconstruct", "one/phase.png", *shared, "-o", "views") == 0
    assert phaseloop("reconstruct", "one/phase.png", *shared[:2], "-o", "ideal") == 0
    assert np.abs(load("views/plane_1.png") * 1.0 - load("ideal/plane_1.png")).mean() > 2
    assert phaseloop("capture", "one", *shared, "-o", "photos") == 0
    assert load("photos/train/captured/phase_1.png").shape == (1, 80, 96)
    assert phaseloop("capture", "one", *shared[:2], "-o", "photos") == 2  # never two kinds in one


def test_a_data_set_in_camera_pixels_is_fitted_once_the_camera_is_registered(here, capsys):
    assert phaseloop("capture", "cal/dataset/green", "--rig", "rig.toml", "-o", "raw") == 0
    fit = "calibrate", "fit", "raw", "--rig", "rig.toml", "--epochs", 20
    assert phaseloop(*fit, "-o", "new") == 2 and not Path("new").exists()
    assert "not registered" in capsys.readouterr().err
    before = stamps("cal")
    assert phaseloop(*fit, "-o", "cal") == 2 and stamps("cal") == before
    assert phaseloop(*fit, "-o", "cal", "--overwrite") == 0
    assert report(here / "cal")["green"]["psnr_db"]["val"] > 28
    assert len(list(Path("cal").glob("*model*.safetensors"))) == 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"wavelengths_nm": [532]}, "wavelengths_nm"),
        ({"planes_mm": [0.2, 1.6]}, "planes_mm"),
        ({"aperture": 0.6}, "aperture"),
        ({"slm": {"pitch_um": 8}}, "pitch_um"),
        ({"region": (60, 80)}, "roi_height"),
        ({"encoding": {"sign": -1}}, "sign"),
        ({"wavelengths_nm": RGB_NM}, "red laser"),
        ({"slm": {"monitor": "HDMI-2", "settle_ms": 5}, "devices": {}}, None),
    ],
)
def test_it_belongs_to_the_optical_keys(here, capsys, change, named):
    write_rig(here / "other.toml", **OPTIONS | change)
    status = solve("--calibration", "cal", "--iterations", 0, "-o", "out", rig="other.toml")
    assert status == (2 if named else 0) and (named or "") in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("*model*.safetensors", lambda old: old[:-1] + b"x", "damaged"),
        ("calibration.json", lambda old: old[:500], "damaged"),
        ("calibration.json", lambda old: old.replace(b'"format": 1', b'"format": 2'), "upgrade"),
        (
            "calibration.json",
            lambda old: old.replace(b'"green-model', b'"../green-model'),
            "weights",
        ),
    ],
)
def test_a_damaged_one_is_refused(here, capsys, file, damage, message):
    (path,) = Path("cal").glob(file)
    path.write_bytes(damage(path.read_bytes()))
    assert solve("--calibration", "cal", "-o", "out") == 2
    assert message in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("calibrate --rig small", "no [camera]"),
        ("calibrate --rig rig.toml -o .", "not empty"),
        ("calibrate --rig rig.toml -o cal --model cnnprop", "has a physical model"),
        ("calibrate --rig rig.toml -o cal --overwrite --patterns 2", "--patterns"),
        ("calibrate --rig rig.toml -o cal --overwrite --pictures nowhere", "nowhere"),
        ("calibrate --rig simulated -o cal", "another rig"),
        ("calibrate --rig rig.toml iris", "after the subcommand"),
        ("calibrate fit cal --rig rig.toml -o new", "not a data set"),
        ("calibrate fit cal/dataset --rig simulated -o new", "another rig"),
        ("calibrate fit cal/dataset --rig rig.toml -o new --model unet", "no model 'unet'"),
        ("calibrate fit cal/dataset --rig rig.toml -o new --width 8", "--width"),
        ("calibrate fit cal/dataset --rig rig.toml -o new --hold-out 5", "plane 5"),
        ("calibrate fit cal/dataset --rig rig.toml -o new --epochs 0", "--epochs"),
        ("solve picture.png --rig rig.toml --solver citl", "--calibration"),
        ("solve picture.png --rig rig.toml --calibration .", "not a calibration"),
        ("play picture.png --rig rig.toml --solver citl --calibration cal", "cannot play"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(here, capsys, command, message):
    before = stamps(here)
    assert phaseloop(*command.split()) == 2
    assert message in capsys.readouterr().err and stamps(here) == before


def test_a_step_is_repeated_alone_and_a_finished_run_does_nothing(here):
    before = stamps("cal")
    assert phaseloop("calibrate", "--rig", "rig.toml", "--patterns", 16, "-o", "cal") == 0
    assert stamps("cal") == before
    assert phaseloop("calibrate", "timing", "--rig", "rig.toml", "-o", "cal") == 0
    changed = {file.name for file, stamp in stamps("cal").items() if before[file] != stamp}
    assert changed == {"timing.png", "calibration.json", "report.json", "report.html"}
    save(here / "mine/a.png", noise(50, 70, 3))
    more = "calibrate", "capture", "--rig", "rig.toml", "--patterns", 18, "-o", "cal"
    assert phaseloop(*more, "--pictures", "mine") == 2
    assert phaseloop(*more) == 0 and len(list(Path("cal/dataset").rglob("captured/*"))) == 36


def test_two_processes_train_together(here):
    """They share the examples, so an epoch has half the steps, and each step sees two."""
    fit = [
        "calibrate",
        "fit",
        "cal/dataset",
        "--rig",
        "rig.toml",
        "--epochs",
        "24",
        "--device",
        "cpu",
    ]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    run = subprocess.run(
        [*torchrun, *loopback, "-m", "phaseloop", *fit, "-o", "both"],
        capture_output=True, text=True, timeout=200,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(Path(__file__).parents[1])},
    )  # fmt: skip
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("predicts the validation") == 1
    assert phaseloop(*fit, "-o", "alone") == 0
    both, alone = (report(here / name)["green"]["psnr_db"] for name in ("both", "alone"))
    assert both["ideal"] == pytest.approx(alone["ideal"], abs=0.02)  # the shares add up
    assert both["val"] != alone["val"] and both["val"] > both["ideal"] + 8


def test_a_network_is_trained_and_solved_through(here):
    fit = "calibrate", "fit", "cal/dataset", "--rig", "rig.toml", "--model", "cnnpropcnn"
    assert phaseloop(*fit, "--epochs", 12, "--levels", 3, "--hold-out", 0, "-o", "net") == 0
    scores = report(here / "net")["green"]["psnr_db"]
    assert scores["val"] > scores["ideal"] + 2 and "held_out" in scores
    for count in 0, 8:
        assert solve("--calibration", "net", "--iterations", count, "-o", count) == 0
    assert report(here / "8")["psnr_db"][0] > report(here / "0")["psnr_db"][0] + 2


@pytest.mark.parametrize(
    ("build", "least"),
    [({}, 26), ({"crosstalk": 0.2, "turns": 1.2, "iris": 1.15, "sign": -1, "shift": -0.3e-3}, 32)],
)
def test_a_differently_built_display_is_learnt_from_its_data_set_alone(tmp_path, build, least):
    rig = make_rig((64, 88), (52, 72), (0.5, 2, 3.5))
    display, pool = OtherDisplay(rig, 3, **build), Pool(rig, None, CPU, seed=1)
    for index in range(24):  # as the paper's code names them, and with no val
        display.record(tmp_path / "data/train", f"{index}_500", pool.levels(index)[0].numpy())
    calibration = fit_table(tmp_path / "data", rig, tmp_path / "cal", Fit(epochs=35), device=CPU)
    assert calibration.laser("green").model.scores["val"] > 36
    captured = []
    for folder in None, tmp_path / "cal":
        hologram = Pipeline(rig, Settings(calibration=folder)).solve(scene(rig.region))
        seen = display.intensities(hologram.levels[0].cpu().numpy())
        captured.append(psnr_of(seen, hologram.target, rig))
    assert captured[1] > max(least, captured[0] + 10), captured


def test_photographs_of_other_patterns_are_refused(here, capsys):
    for file in Path("cal/dataset").rglob("phase/*.png"):
        save(file, noise(80, 96, seed=int(file.stem)))
    assert phaseloop("calibrate", "fit", "cal/dataset", "--rig", "rig.toml", "-o", "new") == 2
    assert "do not look like" in capsys.readouterr().err and not Path("new").exists()


def test_vendors_files_are_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = load_rig(write_rig(tmp_path / "rig.toml"))
    rise = 7.5 * (np.arange(256) / 255) ** 1.3
    power = 3 + np.cos(rise) + np.random.default_rng(0).normal(0, 0.005, 256)
    Path("power.csv").write_text("level,W\n" + "".join(f"{g},{p}\n" for g, p in enumerate(power)))
    np.savetxt("panel.lut", np.round(20 + 200 * np.linspace(0, 1, 256) ** 0.8))
    save(tmp_path / "flat.bmp", noise(*rig.shape))
    command = "calibrate", "import", "--rig", "rig.toml"
    assert phaseloop(*command, "--power", "power.csv", "-o", "a") == 0
    assert np.std(Calibration("a", rig).response("green") - rise) < 0.05
    assert phaseloop(*command, "--lut", "panel.lut", "--flatness", "flat.bmp", "-o", "b") == 0
    keys = {"lut": "panel.lut", "flatness": "flat.bmp"}
    phase = math.pi + torch.zeros(1, *rig.shape)
    levels = Encoder(rig, CPU, Calibration("b", rig)).encode(phase).int()
    assert (levels - Encoder(make_rig(encoding=keys)).encode(phase)).abs().float().median() <= 1


@pytest.mark.parametrize(
    ("option", "name"), [("--power", "Raw0.csv"), ("--lut", "slm532_at633.lut")]
)
def test_a_real_failed_calibration_is_refused(data, tmp_path, capsys, option, name):
    file = data / "calibration/meadowlark" / name
    command = "calibrate", "import", option, file, "--colour", "red", "-o", tmp_path / "cal"
    assert phaseloop(*command) == 2
    assert "is flat" in capsys.readouterr().err and not (tmp_path / "cal").exists()


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("stored/calibration-*")))
def test_released_calibrations_still_predict_the_same(folder):
    rig = load_rig(folder.parent / "rig.toml")
    calibration = Calibration(folder, rig)
    assert json.loads((folder / "calibration.json").read_text())["format"] == 1
    expected = safetensors.torch.load_file(folder / "expected.safetensors")
    for colour in rig.colours:
        predicted = load_model(calibration, colour).photograph(expected["levels"], [0, 1])
        torch.testing.assert_close(predicted, expected[colour].float(), atol=2e-3, rtol=2e-3)
