import cv2
import numpy as np
import OpenEXR
import pytest
from PIL import Image

from phaseloop import InputError, Scene
from phaseloop.files.clips import Clip
from phaseloop.files.depth import read_depth
from phaseloop.files.pictures import read_picture, read_pixels
from tests.support.samples import noise, save, write_video

RGB = noise(6, 9, 3)
DEPTH = np.arange(54, dtype=np.float32).reshape(6, 9) * 1000


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "webp"])
def test_lossless_pictures(tmp_path, suffix):
    assert np.array_equal(read_pixels(save(tmp_path / f"é a.{suffix}", RGB, lossless=True)), RGB)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bit_colour_keeps_every_bit(tmp_path, suffix):
    deep = RGB.astype(np.uint16) * 200 + 7
    cv2.imwrite(str(tmp_path / f"deep.{suffix}"), deep[..., ::-1])
    assert np.array_equal(read_pixels(tmp_path / f"deep.{suffix}"), deep)


def test_palette_cmyk_and_rotation(tmp_path):
    image = Image.fromarray(RGB)
    image.quantize(method=Image.Quantize.MEDIANCUT).save(tmp_path / "palette.png")
    image.convert("CMYK").save(tmp_path / "cmyk.tif")
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    for name in "palette.png", "cmyk.tif", "turned.png":
        assert np.array_equal(read_pixels(tmp_path / name), RGB)


def test_depth_formats_agree(tmp_path):
    save(tmp_path / "d.png", DEPTH.astype(np.uint16))
    save(tmp_path / "d.tif", DEPTH)
    np.save(tmp_path / "d.npy", DEPTH.astype(">f8")[..., None])
    (tmp_path / "d.pfm").write_bytes(b"Pf\n9 6\n-0.003922\n" + DEPTH[::-1].tobytes())
    (tmp_path / "d.dpt").write_bytes(b"PIEH" + np.int32([9, 6]).tobytes() + DEPTH.tobytes())
    OpenEXR.File({}, {"Z": DEPTH, "Y": DEPTH / 1e5}).write(str(tmp_path / "d.exr"))
    for suffix in "png", "tif", "npy", "pfm", "dpt", "exr":
        assert np.array_equal(read_depth(tmp_path / f"d.{suffix}"), DEPTH), suffix
    assert read_picture(tmp_path / "d.exr")[1] is True


def test_files_that_cannot_be_right_are_refused_by_name(tmp_path):
    for name in "cut.png", "cut.jpg":
        whole = save(tmp_path / name, noise(64, 64, 3)).read_bytes()
        (tmp_path / name).write_bytes(whole[: len(whole) // 2])
        with pytest.raises(InputError, match=f"{name}.*damaged"):
            read_pixels(tmp_path / name)
    with pytest.raises(InputError, match="limit"):
        read_pixels(save(tmp_path / "wide.png", noise(1, 12001)))
    with pytest.raises(InputError, match="colour map"):
        read_depth(save(tmp_path / "jet.png", RGB))


def shades(clip):
    return [(int(frame.picture[0, 0, 0]), int(frame.depth[0, 0])) for frame in clip]


@pytest.mark.parametrize(
    ("picture", "depth"),
    [("color_{}.png", "depth_{:04}.png"), ("rgb/{}.png", "depth/{}.png"),
     ("display {}.png", "display {}.pfm"), ("cam2_{}.png", "cam2_{}_depth.png")],
)  # fmt: skip
def test_frames_pair_with_the_depth_beside_them_in_natural_order(tmp_path, picture, depth):
    for number in 10, 2, 1:
        save(tmp_path / picture.format(number), np.full((4, 4, 3), number, np.uint8))
        kind = np.float32 if depth.endswith("pfm") else np.uint8
        save(last := tmp_path / depth.format(number), np.full((4, 4), 2 * number, kind))
    (tmp_path / "._color_1.png").write_text("what a Mac leaves behind")
    assert shades(Clip(tmp_path)) == [(1, 2), (2, 4), (10, 20)]
    last.rename(tmp_path / depth.format(3))
    with pytest.raises(InputError, match=r"1\.png has no depth map"):
        Clip(tmp_path)


def test_video_with_depth_from_a_video_a_folder_or_one_map(tmp_path):
    video = write_video(tmp_path / "v.mkv", [np.full((7, 9, 3), i, np.uint8) for i in range(3)])
    depths = [np.full((7, 9), 1000 + i, np.uint16) for i in range(3)]
    for index, depth in enumerate(depths):
        one = save(tmp_path / f"maps/{index}.png", depth)
    want = [(0, 1000), (1, 1001), (2, 1002)]
    assert shades(Clip(video, write_video(tmp_path / "d.mkv", depths))) == want
    assert shades(Clip(video, tmp_path / "maps")) == want
    assert shades(Clip(video, one)) == [(i, 1002) for i in range(3)] and Clip(video).fps == 25
    with pytest.raises(InputError, match="2 depth frames for 3"):
        Clip(video, write_video(tmp_path / "short.mkv", depths[:2]))


def test_real_files(data):
    piano = read_depth(data / "rgbd/piano/disp0GT.pfm")
    assert 50 < piano[np.isfinite(piano)].max() < 52
    assert len(list(Clip(data / "rgbd_video/livingroom"))) == 5
    ball = Scene.read(*[data / "rgbd/exr/beachball.exr"] * 2, "m")
    assert ball.linear and ball.picture.shape == (876, 911, 3) and 10 < ball.depth.max() < 11
