"""Files as other programs save them give the clean result, or a sentence that says why not."""

import os
import re
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image, ImageCms

from phaseloop import InputError, Scene
from phaseloop.files.clips import Clip
from phaseloop.files.depth import read_depth
from phaseloop.files.pictures import read_picture, read_pixels
from tests.support.samples import load, noise, phaseloop, report, save, write_rig, write_video

RGB = noise(6, 10, 3)
DEEP = RGB.astype(np.uint16) * 200 + 7
DEPTH = np.arange(1, 61, dtype=np.float32).reshape(6, 10)
SOLVE = "solve", "--rig", "rig.toml", "--iterations", 1


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rig(Path("rig.toml"))


def write_exr(name, channels):
    OpenEXR.File({}, {k: np.ascontiguousarray(v) for k, v in channels.items()}).write(name)
    return Path(name)


def film(name, frames, codec="png", layout="rgb24", prepare=lambda stream: None, **options):
    with av.open(name, "w", options=options) as container:
        stream = container.add_stream(codec, 25)
        coder = stream.codec_context
        (coder.height, coder.width), coder.pix_fmt = frames[0].shape[:2], layout
        prepare(stream)
        source = "rgba" if layout == "rgba" else "rgb24"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), source)))
        container.mux(stream.encode())
    return Path(name)


@pytest.mark.parametrize("pixels", [DEEP, RGB / np.float32(255), DEEP[..., :1], RGB[..., :1] / 9])
@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"bigtiff": True, "tile": (16, 16)}])
def test_deep_tiff(pixels, options):
    kind = "rgb" if pixels.shape[2] == 3 else "minisblack"
    tifffile.imwrite("deep.tif", pixels.squeeze(), photometric=kind, **options)
    assert np.array_equal(read_pixels(Path("deep.tif")), pixels)


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (DEEP.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, "unusual"),
        (DEEP[..., 0], {"photometric": "miniswhite"}, "unusual"),
        (np.stack([RGB[..., 0]] * 2), {}, "several pictures"),
        (np.stack([DEEP[..., 0]] * 2), {}, "several pictures"),
    ],
)
def test_tiff_that_would_be_misread_is_refused(pixels, options, message):
    tifffile.imwrite("odd.tif", pixels, **options)
    with pytest.raises(InputError, match=f"odd.tif.*{message}"):
        read_picture(Path("odd.tif"))


def test_a_colour_profile_is_applied_to_pictures_alone():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    for profile in srgb, b"broken":
        assert np.array_equal(read_picture(save(Path("a.png"), RGB, icc_profile=profile))[0], RGB)
    file = save(Path("b.png"), RGB[..., [1, 0, 2]], icc_profile=swapped)
    assert np.abs(read_picture(file)[0] - RGB.astype(int)).max() <= 1
    assert np.array_equal(read_pixels(file), RGB[..., [1, 0, 2]])


def test_jpeg_turned_and_in_cmyk():
    smooth = cv2.resize(RGB, (80, 48), interpolation=cv2.INTER_CUBIC)
    (exif := Image.Exif())[0x0112] = 6
    turned = Image.fromarray(smooth).transpose(Image.Transpose.ROTATE_90).convert("CMYK")
    turned.save("a.JPG", exif=exif, quality=98)
    assert np.abs(read_picture(Path("a.JPG"))[0] - smooth.astype(int)).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_pictures_are_turned_like_shallow_ones(orientation):
    (exif := Image.Exif())[0x0112] = orientation
    shallow = save(Path("a.png"), RGB, exif=exif)
    chunk = re.search(b"(?s).{4}eXIf.*?(?=.{4}IDAT)", shallow.read_bytes())[0]
    deep = cv2.imencode(".png", RGB[..., ::-1] * np.uint16(257))[1].tobytes()
    Path("b.png").write_bytes(deep[:33] + chunk + deep[33:])
    tag = 0x0112, "H", 1, orientation
    tifffile.imwrite("c.tif", RGB * np.uint16(257), photometric="rgb", extratags=[tag])
    for name in "b.png", "c.tif":
        assert np.array_equal(read_pixels(Path(name)), read_pixels(shallow) * np.uint16(257)), name


def test_a_renderers_layers():
    light = RGB / np.float32(255)
    channels = {f"View.Combined.{c}": light[..., i] for i, c in enumerate("RGB")}
    channels |= {f"View.Diffuse.{c}": DEPTH for c in "RGB"}
    file = write_exr("a.exr", channels | {"View.Depth.Z": DEPTH, "View.Normal.Z": -DEPTH})
    scene = Scene.read(file, file, "m")
    assert np.array_equal(scene.picture, light) and np.array_equal(scene.depth, DEPTH)
    with pytest.raises(InputError, match="BY, RY, Y"):
        read_picture(write_exr("b.exr", {"Y": DEPTH, "RY": DEPTH, "BY": DEPTH}))


def test_depth_saved_in_three_channels_or_on_windows():
    thrice = np.repeat(DEPTH[..., None], 3, 2)
    Path("a.pfm").write_bytes(b"PF\n10 6\n1.0\n" + thrice[::-1].astype(">f4").tobytes())
    Path("b.pfm").write_bytes(b"Pf\r\n10 6\r\n-1.0\r\n" + DEPTH[::-1].tobytes())
    np.save("c.npy", thrice)
    cv2.imwrite("d.png", thrice.astype(np.uint16))
    for name in "a.pfm", "b.pfm", "c.npy", "d.png":
        assert np.array_equal(read_depth(Path(name)), DEPTH), name


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_video_is_turned_as_a_player_turns_it(quarters, mirrored):
    def orient(stream):
        if not hasattr(stream, "set_display_rotation"):
            pytest.skip("this PyAV cannot write a display matrix")
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    stored = np.rot90(RGB[:, ::-1] if mirrored else RGB, -quarters)
    assert np.array_equal(Scene.read(film("a.mov", [stored], prepare=orient)).picture, RGB)


def test_video_with_oblong_pixels_or_transparency():
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert Scene.read(film("a.mov", [RGB], prepare=widen)).picture.shape == (6, 20, 3)
    clear = np.dstack([RGB, np.zeros((6, 10), np.uint8)])
    assert not Scene.read(film("b.mov", [clear], layout="rgba")).picture.any()


def test_video_that_would_be_misread_is_refused():
    def as_hlg(stream):
        stream.codec_context.color_trc = 18

    with pytest.raises(InputError, match="HDR"):
        Clip(film("a.mkv", [RGB], "ffv1", "yuv444p", as_hlg))
    with pytest.raises(InputError, match="colour map"):
        Scene.read(film("b.mov", [RGB]), "b.mov", "m")


def whole_files():
    picture = noise(64, 64, 3)
    for suffix in "png", "jpg", "tif", "bmp", "webp":
        yield save(Path(f"a.{suffix}"), picture), False
    cv2.imwrite("deep.png", picture.astype(np.uint16))
    tifffile.imwrite("deep.tif", picture.astype(np.uint16))
    yield from ((Path(f"deep.{suffix}"), False) for suffix in ("png", "tif"))
    yield write_video(Path("a.mkv"), [picture] * 12), False
    yield film("a.avi", [picture] * 12), False
    yield film("a.mov", [picture] * 12, movflags="faststart"), False
    save(Path("a.gif"), picture, save_all=True, append_images=[Image.fromarray(~picture)])
    yield Path("a.gif"), False
    np.save("a.npy", depth := np.float32(picture[..., 0]))
    Path("a.dpt").write_bytes(b"PIEH" + np.int32([64, 64]).tobytes() + depth.tobytes())
    for file in write_exr("a.exr", {"Z": depth}), save(Path("a.pfm"), depth), "a.npy", "a.dpt":
        yield Path(file), True


def test_a_file_cut_short_is_one_sentence_and_writes_nothing(capfd):
    save(Path("picture.png"), noise(8, 8))
    for file, is_depth in whole_files():
        inputs = ("picture.png", "--depth-unit", "m", "--depth", file) if is_depth else (file,)
        content = file.read_bytes()
        assert Scene.read("picture.png", file, "m") if is_depth else Scene.read(file)
        for share in 0, 0.02, 0.6:
            file.write_bytes(content[: int(share * len(content))])
            assert phaseloop(*SOLVE, *inputs, "-o", "out") == 2, (file, share)
            (line,) = "".join(capfd.readouterr()).splitlines()
            assert file.name in line and not Path("out").exists()


@pytest.mark.parametrize("shade", [0, 255])
def test_one_black_or_white_pixel_in_a_folder_with_spaces_and_accents(shade):
    picture = save(Path("mes données/é 1.png"), np.full((1, 1, 3), shade, np.uint8))
    depth = save(Path("mes données/profondeur ü.png"), np.zeros((1, 1), np.uint16))
    assert phaseloop(*SOLVE, picture, "--depth", depth, "--depth-unit", "mm", "-o", "à b") == 0
    assert abs(np.median(load("à b/all_in_focus.png")) - shade) < 3


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on a file's size")
def test_a_full_disk_leaves_whole_files_and_a_run_to_resume(capfd):
    import resource

    write_video(Path("a.mkv"), [noise(30, 40, 3, seed=seed) for seed in range(3)])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in 2000, 12000:  # for no pattern; then for the patterns, but not the pictures
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            status = phaseloop(*SOLVE, "a.mkv", "-o", "out")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert status == 1 and "could not be written" in capfd.readouterr().err
        files = set(Path("out").iterdir()) - {Path("out/unfinished.jsonl")}
        assert all(load(file).size for file in files) and (len(files) >= 3) == (room > 2000)
    assert phaseloop(*SOLVE, "a.mkv", "-o", "out") == 0 and report(Path("out"))["frames"] == 3


def test_a_name_that_the_console_cannot_print(monkeypatch):
    with Path("log").open("w", encoding="cp1252") as console:
        monkeypatch.setattr(sys, "stdout", console)
        assert phaseloop(*SOLVE, save(Path("a.png"), RGB), "-o", "\N{SNOWMAN}") == 0
    assert "\\u2603" in Path("log").read_text()
