"""`depth`, `flow` and `train`, and the ways in which holograms are stored."""

import h5py
import numpy as np
import OpenEXR
import pytest
import scipy.io

from phaseloop import InputError, read_hologram
from phaseloop.analysis import teaching
from phaseloop.analysis.networks import FocusNetwork
from tests.support.real_scenes import PITCH, WAVELENGTHS
from tests.support.reference import error, periodic
from tests.support.samples import RGB_NM, load, noise, phaseloop, report, save, write_rig
from tests.test_depth import generated

OPTICS = "--pitch-um", 6.4, "--wavelengths-nm", "640, 532, 473", "--z-mm", "0.5:2.8", "--planes", 24
FIELD = (noise(12, 17, 3) / 255 * np.exp(2j * np.pi * noise(12, 17, 3, seed=1) / 255)).astype("c8")


def read(path, **options):
    return read_hologram(path, PITCH, WAVELENGTHS, **options).numpy()


def write_exr(path, values):
    OpenEXR.File({}, {"RGB": np.ascontiguousarray(values, np.float32)}).write(str(path))
    return path


def test_matlab_files(tmp_path):
    extras = {"wlen": np.array(WAVELENGTHS), "mask": abs(FIELD[..., 0])}
    scipy.io.savemat(tmp_path / "v5.mat", {"CGH": {"Hol": FIELD, "pp": PITCH}, **extras})
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file["CGH/Hol"] = np.rec.fromarrays([FIELD.T.real, FIELD.T.imag], names="real,imag")
        file["mask"] = extras["mask"].T
    for name in "v5.mat", "v73.mat":
        assert np.array_equal(read(tmp_path / name), FIELD)
    scipy.io.savemat(tmp_path / "two.mat", {"a": 2 * FIELD, "b": FIELD})
    assert np.array_equal(read(tmp_path / "two.mat", variable="b"), FIELD)
    with pytest.raises(InputError, match="--variable; it has a, b"):
        read(tmp_path / "two.mat")


def test_pairs(tmp_path):
    turns = np.angle(FIELD) / (2 * np.pi)
    save(tmp_path / "Dice_Phase.bmp", noise(12, 17, 3, seed=1))
    assert error(read(save(tmp_path / "Dice_Ampli.bmp", noise(12, 17, 3))), FIELD) < 1e-6
    write_exr(tmp_path / "dice_imag.exr", FIELD.imag)
    real = write_exr(tmp_path / "dice_real.exr", FIELD.real)
    assert np.array_equal(read(real), FIELD)
    amplitude = write_exr(tmp_path / "a.exr", abs(FIELD))
    phase = write_exr(tmp_path / "b.exr", turns + 0.5)
    assert error(read(amplitude, phase=phase, full_turn=1, offset=0.5), FIELD) < 1e-6
    parts = [
        save(tmp_path / f"{name}.png", np.round(127 * part + 128).astype("u1"))
        for name, part in (("re", FIELD.real), ("im", FIELD.imag))
    ]
    assert error(read(parts[0], offset=128) * 255 / 127, FIELD) < 0.01
    for path, options, words in (
        (amplitude, {"phase": phase}, "--full-turn"),
        (amplitude, {}, "real numbers only"),
        (real, {"phase": phase}, "negative amplitudes"),
        (parts[0], {}, "--offset"),
        (amplitude, {"phase": save(tmp_path / "small.png", noise(9, 9))}, "must be real, and"),
    ):
        with pytest.raises(InputError, match=words):
            read(path, **options)


def test_numpy_files_in_any_layout(tmp_path):
    for values in FIELD.astype(">c16"), np.asfortranarray(FIELD):
        np.save(tmp_path / "a.npy", values)
        assert np.array_equal(read(tmp_path / "a.npy"), FIELD)


def test_off_axis(tmp_path):
    y, x = np.mgrid[:128, :160]
    wave = periodic(1 - 0.8 * (np.hypot(y - 60, x % 40 - 20) < 7), PITCH, 532e-9, [-8e-3])[0]
    fringes = abs(wave + np.exp(2j * np.pi * (36 * y / 128 + 45 * x / 160))) ** 2
    photo = save(tmp_path / "photo.tif", (10000 * fringes).astype("u2"))
    optics = "--pitch-um", 6.4, "--wavelengths-nm", 532, "--z-mm", "-15:15", "--method", "autofocus"
    for option, want in ("--off-axis", 8e-3), ("--sideband=36,45", -8e-3):
        assert phaseloop("depth", photo, *optics, option, "-o", tmp_path / "o", "--overwrite") == 0
        assert report(tmp_path / "o")["focus_m"] == pytest.approx(want, abs=0.5e-3)
    with pytest.raises(InputError, match="no sideband"):
        read_hologram(save(photo, noise(128, 160)), PITCH, 532e-9, off_axis=True)


def test_depth_and_flow(tmp_path):
    for time in range(3):
        made, truth = generated(time)
        (tmp_path / "clip").mkdir(exist_ok=True)
        np.save(tmp_path / "clip" / f"h{9 + time}.npy", made.numpy())
        np.save(tmp_path / f"depth{time}.npy", truth.depth)
        np.save(tmp_path / f"motion{time}.npy", truth.motion)
    pair, out = [tmp_path / "clip" / name for name in ("h9.npy", "h10.npy")], tmp_path / "o"
    assert phaseloop("depth", pair[0], *OPTICS, "--truth", tmp_path / "depth0.npy", "-o", out) == 0
    wrong = abs(np.load(out / "depth.npy") - np.load(tmp_path / "depth0.npy")).mean()
    assert report(out)["mae_m"] == pytest.approx(wrong, 1e-4) and wrong < 0.6e-4
    assert np.load(out / "confidence.npy").shape == load(out / "image.png").shape[1:] == (96, 128)
    assert not report(out)["notes"] and phaseloop("depth", pair[0], *OPTICS, "-o", out) == 2

    assert phaseloop("flow", tmp_path / "clip", *OPTICS, "-o", out, "--overwrite") == 0
    along = np.load(out / "flow_0000.npy")
    assert np.median(abs(np.load(out / "flow_0001.npy") - np.load(tmp_path / "motion1.npy"))) < 0.1
    truth = "--truth", tmp_path / "motion0.npy"
    assert phaseloop("flow", *pair, *OPTICS, *truth, "-o", out, "--overwrite") == 0
    assert np.allclose(np.load(out / "flow.npy"), along, atol=1e-3)
    assert report(out)["aee_px"] < 0.7 and not (out / "flow_0000.npy").exists()


def test_our_own_patterns(tmp_path):
    rig = write_rig(tmp_path / "rig.toml", (101, 130), (80, 96), (1, 3), wavelengths_nm=RGB_NM)
    picture = save(tmp_path / "a.png", (255 * generated(shape=(80, 96))[1].picture).astype("u1"))
    np.save(tmp_path / "d.npy", np.tile(np.arange(96) // 48 * 2.0, (80, 1)))
    depth = "--depth", tmp_path / "d.npy", "--depth-unit", "diopter"
    assert phaseloop("solve", picture, *depth, "--rig", rig, "-o", tmp_path / "s") == 0
    assert phaseloop("depth", tmp_path / "s/phase.png", "--rig", rig, "-o", tmp_path / "o") == 0
    found = np.load(tmp_path / "o/depth.npy")
    assert np.mean(abs(found - 1e-3 * (1 + np.load(tmp_path / "d.npy"))) < 0.2e-3) > 0.8
    images = load(tmp_path / "o/image.png"), load(tmp_path / "s/all_in_focus.png")
    assert np.corrcoef(*(image.ravel() for image in images))[0, 1] > 0.98


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(OPTICS[2:], "does not give its optics"), ((*OPTICS, "--z-mm", "1-2"), "like 0.5:6.8"),
     ((*OPTICS, "--wavelengths-nm", "632,8"), "like 640,532,473"),
     ((*OPTICS, "--pitch-um", 6.4e-6), "check its unit"),
     ((*OPTICS, "--method", "x"), "choose from"),
     ((*OPTICS, "--rig", "small"), "drop the other"), ((*OPTICS, "--off-axis"), "no camera's"),
     ((*OPTICS, "--full-turn", 1), "complex already"),
     ((*OPTICS, "--off-axis", "--offset", 1), "takes no second file"),
     ((*OPTICS, "--wavelengths-nm", 532), "h.npy: The hologram has 3 channels")],
)  # fmt: skip
def test_mistakes_leave_nothing(tmp_path, capsys, arguments, words):
    np.save(tmp_path / "h.npy", FIELD)
    assert phaseloop("depth", tmp_path / "h.npy", *arguments, "-o", tmp_path / "o") == 2
    assert words in capsys.readouterr().err and not (tmp_path / "o").exists()


def test_the_wrong_sign_is_doubted(tmp_path, capsys):
    np.save(tmp_path / "h.npy", generated()[0].numpy().conj())
    assert phaseloop("depth", tmp_path / "h.npy", *OPTICS, "-o", tmp_path / "o") == 0
    assert "its sign" in capsys.readouterr().err


def test_recorded_holograms(data, tmp_path):
    letters = data / "holograms/osh/sh.mat", "--pitch-um", 20, "--z-mm", "-1100:-450"
    assert phaseloop("depth", *letters, "--wavelengths-nm", 632.8, "-o", tmp_path / "a") == 0
    depth, lit = np.load(tmp_path / "a/depth.npy"), load(tmp_path / "a/image.png")[0] > 128
    found = [np.median(depth[rows][lit[rows]]) for rows in (np.s_[280:], np.s_[:280])]
    assert found == pytest.approx([-0.65, -0.89], abs=0.03) and not report(tmp_path / "a")["notes"]
    chart = data / "holograms/pydhm/offaxis_3cm.tif", "--pitch-um", 6.9, "--z-mm", "0:60"
    options = "--wavelengths-nm", 633, "--off-axis", "--planes", 21
    assert phaseloop("depth", *chart, *options, "-o", tmp_path / "b") == 0
    assert report(tmp_path / "b")["focus_m"] == pytest.approx(0.028, abs=0.004)


@pytest.mark.parametrize("name", ["patchnet", "hseg"])
def test_training_resumes_and_its_weights_are_used(tmp_path, monkeypatch, capsys, name):
    command = "train", name, "--holograms", 3, "--epochs", 3, "--levels", 1, "-o", tmp_path / "w"
    forward, steps = teaching._Objective.forward, []

    def counted(objective, lesson):
        steps.append(1)
        if len(steps) == 11:  # in the second epoch
            raise KeyboardInterrupt
        return forward(objective, lesson)

    monkeypatch.setattr(teaching._Objective, "forward", counted)
    assert phaseloop(*command, "--learning-rate", 0.02) != 0
    assert phaseloop(*command) == 2  # another run's folder
    assert phaseloop(*command, "--learning-rate", 0.02) == 0 and len(steps) == 11 + 12
    assert len(FocusNetwork.load(name, tmp_path / "w").unet.downs) == 1
    np.save(tmp_path / "h.npy", FIELD)
    depth = "depth", tmp_path / "h.npy", *OPTICS, "--weights", tmp_path / "w", "-o", tmp_path / "o"
    assert phaseloop(*depth, "--method", {"hseg": "patchnet", "patchnet": "hseg"}[name]) == 2
    assert f"holds {name} weights" in capsys.readouterr().err
    assert phaseloop(*depth, "--method", name) == 0
