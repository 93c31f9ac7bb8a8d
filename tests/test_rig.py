import pytest

from phaseloop import InputError, load_rig
from phaseloop.rig import preset_names, preset_text
from tests.support.samples import RGB_NM, phaseloop, write_rig


@pytest.mark.parametrize("name", preset_names())
def test_init_writes_each_preset_and_keeps_what_is_there(tmp_path, name):
    file = tmp_path / "rig.toml"
    assert phaseloop("init", "--preset", name, file) == 0
    assert load_rig(file) == load_rig(name)
    file.write_text("mine")
    assert phaseloop("init", file) == 2 and file.read_text() == "mine"


def test_one_iris_is_a_different_aperture_in_each_colour():
    assert load_rig("paper-vr").apertures == pytest.approx([0.575, 0.707, 0.830], abs=1e-3)
    for name in "paper-ar", "4k":
        assert load_rig(name).only("green").apertures == pytest.approx([0.707], abs=1e-3)


def test_one_colour_of_a_rig_keeps_its_own_values(tmp_path):
    encoding = {"full_turn_level": [255, 200, 170]}
    optics = {"wavelengths_nm": RGB_NM, "planes_mm": [[0, 1], [0, 2], [0, 3]], "encoding": encoding}
    blue = load_rig(write_rig(tmp_path / "rig.toml", **optics)).only("blue")
    assert (blue.distances, blue.encoding.full_turn_level) == ([[0, 0.003]], (170,))
    with pytest.raises(InputError, match="no red laser"):
        blue.only("red")


def test_a_file_saved_on_windows_is_the_same_rig(tmp_path):
    (tmp_path / "rig.toml").write_text(preset_text("small"), "utf-8-sig", newline="\r\n")
    assert load_rig(tmp_path / "rig.toml") == load_rig("small")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pitch_um", "pich_um", "did you mean 'pitch_um'"),
        ("[optics]", "[optic]", "did you mean 'optics'"),
        ("sign = -1", "roi_width = 4", r"belongs in \[optics\]"),
        ("pitch_um = 6.4", "pitch_um = 6,4", "line 7.*decimals"),
        ("pitch_um = 6.4", "pitch_um = 6.4e-6", "slm.pitch_um"),
        ("pitch_um = 6.4", "", "slm.pitch_um: Field required"),
        ("width = 1920", "width = 9000", "4160"),
        ("roi_width = 1680", "roi_width = 2000", "roi_width"),
        ("636.4, 517.7", "517.7, 636.4", "longest first"),
        ("636.4, ", "", "one, or three"),
        ("636.4", "nan", "finite"),
        ("0.31, ", "", "planes_diopters"),
        ("lens_mm = 100.0", "", "go together"),
        ("lens_mm = 100.0", "lens_mm = 100.0\naperture = 0.5", "not both"),
        ("sign = -1", 'lut = "a.lut"', "remove full_turn_level"),
        ("sign = -1", r'flatness = "C:\tables"', "single quotes"),
        ("sign = -1", 'flatness = "a.bmp"', "each of 3 wavelengths"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "rig.toml").write_text(preset_text("paper-vr").replace(old, new, 1))
    with pytest.raises(InputError, match=f"rig.toml.*{message}"):
        load_rig(tmp_path / "rig.toml")
