import math

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from phaseloop import Encoder, InputError, load_rig, propagate
from phaseloop.calib.patterns import pattern_phase
from phaseloop.files.lut import read_flatness, read_lut
from tests.support.samples import RGB_NM, make_rig, noise, save, write_rig

SIZE = {"shape": (16, 32), "region": (16, 32)}
LEVELS = torch.arange(512).view(1, 16, 32) % 256


def phase_gap(a, b):
    return torch.exp(1j * (a - b)).angle().abs().max()


def test_by_default_level_g_is_phase_2_pi_g_over_256():
    encoder, phase = Encoder(make_rig(**SIZE)), 2 * math.pi * LEVELS / 256
    for turns in 0, -3, 5:
        assert torch.equal(encoder.encode(phase + 2 * math.pi * turns), LEVELS.byte())
    assert phase_gap(encoder.decode(LEVELS.byte()), phase) < 1e-5


def test_the_papers_presets_read_levels_as_its_code_does():
    levels = (torch.arange(1920) % 256).byte().expand(3, 1080, 1920)
    published = (1 - levels / 255) * 2 * math.pi - math.pi
    assert phase_gap(Encoder(load_rig("paper-vr")).decode(levels), published + math.pi) < 1e-5


@given(st.sampled_from([1, -1]), st.floats(100, 256), st.booleans(), st.booleans())
@example(-1, 255.99, True, True)
def test_a_round_trip_loses_half_a_level_and_pi_is_mid_grey(sign, full_turn, across, down):
    encoding = {
        "sign": sign,
        "full_turn_level": full_turn,
        "flip_horizontal": across,
        "flip_vertical": down,
    }
    encoder, phase = Encoder(make_rig(**SIZE, encoding=encoding)), 9 * torch.randn(1, 16, 32)
    assert phase_gap(encoder.decode(encoder.encode(phase)), phase) < 1.1 * math.pi / full_turn
    assert (encoder.encode(phase * 0 + math.pi) - full_turn / 2).abs().max() < 0.6
    phase = torch.full_like(phase, math.pi)
    phase[0, 0, 0] += 1
    levels = encoder.encode(phase)[0].int()
    assert sign * (levels[-down, -across] - levels[5, 5]) == pytest.approx(
        full_turn / 2 / math.pi, abs=1
    )


def test_a_panel_short_of_a_turn_clips_and_does_not_wrap():
    encoder = Encoder(make_rig(**SIZE, encoding={"full_turn_level": 320}))
    levels = encoder.encode(torch.linspace(0.01, 6.27, 512).view(1, 16, 32)).flatten().int()
    assert (levels.diff() >= 0).all() and levels[[0, 256, -1]].tolist() == [0, 128, 255]


def test_a_flatness_map_is_added_then_wrapped_then_scaled(tmp_path):
    correction = noise(16, 32)
    save(tmp_path / "flat.bmp", correction)
    encoding = {"flatness": "flat.bmp", "full_turn_level": 218, "flip_vertical": True}
    encoder = Encoder(load_rig(write_rig(tmp_path / "rig.toml", **SIZE, encoding=encoding)))
    phase = 2 * math.pi * (LEVELS + 0.2) / 256
    want = (LEVELS.flip(1) + 0.2 + torch.tensor(correction)) % 256 * 218 / 256
    assert (encoder.encode(phase) - want).abs().max() < 0.55
    assert phase_gap(encoder.decode(encoder.encode(phase)), phase) < 0.02


CURVE = np.round(20 + 200 * (np.arange(256) / 255) ** 1.2).astype(int)


@pytest.mark.parametrize(
    ("heading", "row"),
    [("", "{1}\n"), ("", "{0} {1}\n"), ("\ufeffGrey;Level\r\n", "{0};{1}\r\n"),
     ("# at 532 nm\n\n", '"{0}","{1}.0",\n'), ("", "{0}\t{1}\r")],
)  # fmt: skip
def test_a_look_up_table_however_it_is_saved(tmp_path, heading, row):
    text = heading + "".join(row.format(*pair) for pair in enumerate(CURVE))
    (tmp_path / "green.lut").write_bytes(text.encode())
    rig = load_rig(write_rig(tmp_path / "rig.toml", **SIZE, encoding={"lut": "green.lut"}))
    encoder, phase = Encoder(rig), 2 * math.pi * LEVELS / 256
    assert np.array_equal(encoder.encode(phase), CURVE[LEVELS])
    assert phase_gap(encoder.decode(encoder.encode(phase)), phase) < 0.04


@pytest.mark.parametrize(
    ("values", "message"),
    [([9] * 256, "flat"), (range(255), "255 rows"), (range(0, 4096, 16), "controller"),
     ([*range(128), *range(128)], "one way"), ([1, "two"], "line 2"), (["0;1,5"], "decimal comma"),
     (["0,n/a"], "line 1"), ([f"{i}," for i in range(256)], "levels is empty")],
)  # fmt: skip
def test_a_bad_look_up_table_is_refused(tmp_path, values, message):
    (tmp_path / "bad.lut").write_text("\n".join(map(str, values)))
    with pytest.raises(InputError, match=message):
        read_lut(tmp_path / "bad.lut")


def test_vendors_files(data):
    with pytest.raises(InputError, match="flat"):
        read_lut(data / "calibration/meadowlark/slm532_at633.lut")
    flatness = data / "calibration/hamamatsu/CAL_LSH0801531_690nm.bmp"
    assert np.ptp(read_flatness(flatness, (1024, 1272))) > 0.9
    with pytest.raises(InputError, match="1272x1024"):
        read_flatness(flatness, (1080, 1920))


def test_frames_follow_the_channel_order_and_a_mono_panel_needs_a_colour():
    encoder = Encoder(make_rig(**SIZE, slm={"channel_order": "gbr"}, wavelengths_nm=RGB_NM))
    phase, frame = 6 * torch.rand(3, 16, 32), encoder.empty_frame()
    encoder.encode_frame(phase, frame)
    levels = encoder.encode(phase)
    assert torch.equal(frame.permute(2, 0, 1)[:3], levels[[1, 2, 0]])
    assert torch.equal(encoder.unpack_frame(frame), levels)
    mono = make_rig(**SIZE, slm={"panel": "mono"}, wavelengths_nm=RGB_NM)
    with pytest.raises(InputError, match="--colour"):
        Encoder(mono).encode_frame(phase, frame)
    Encoder(mono.only("blue")).encode_frame(phase[2:], frame)
    assert torch.equal(frame.permute(2, 0, 1)[:3], levels[[2, 2, 2]])


def test_the_test_patterns_send_light_where_they_say():
    rig = make_rig((401, 501))

    def light(name, distance):
        field = torch.exp(1j * pattern_phase(name, rig)[0])
        return propagate(field, rig.pitch, rig.wavelengths[0], distance).abs() ** 2

    across, down = light("grating-x", 0.1), light("grating-y", 0.1)
    assert (
        across[:, -100:].sum() > 10 * across[:, :100].sum()
        and down[-99:].sum() > 10 * down[:99].sum()
    )
    assert light("lens", 0.5)[200, 250] > 500
