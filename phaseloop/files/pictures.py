"""Reads pictures."""

import io
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, TiffImagePlugin

from phaseloop.errors import InputError
from phaseloop.files.exr import read_exr_colour
from phaseloop.files.reading import check_size, reading

_COLOUR_MODES = "RGB", "RGBA", "P", "CMYK"
_TIFF_SUFFIXES = {".tif", ".tiff"}
PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".exr"} | _TIFF_SUFFIXES


def read_picture(path: Path) -> tuple[np.ndarray, bool]:
    """To be shown: the pixels, and whether they are linear in intensity (EXR) or else sRGB."""
    return read_pixels(path, by_profile=True), path.suffix.lower() == ".exr"


def read_pixels(path: Path, by_profile: bool = False) -> np.ndarray:
    """The stored values, upright: (rows, columns, channels) of grey or RGB, then any alpha."""
    with reading(path, "a picture"):
        if path.suffix.lower() == ".exr":
            return read_exr_colour(path)
        deep_tiff = path.suffix.lower() in _TIFF_SUFFIXES and _is_beyond_pillow(path)
        try:
            image = Image.open(path)
        except Image.UnidentifiedImageError:
            if deep_tiff:
                return _read_deep(path)
            raise
        with image:
            check_size(path, image.height, image.width)
            _check_single(path, image)
            if by_profile and (managed := _in_srgb(image)) is not image:
                return np.array(managed)
            if deep_tiff:
                return _read_deep(path)
            if image.format == "PNG" and is_deep(image) and len(image.getbands()) > 1:
                image.load()  # finds any damage, or OpenCV would print its own errors
                turn = image.getexif().get(ExifTags.Base.Orientation, 1)
                return _upright(_read_deep(path), turn)
            return _read_shallow(image)


def read_grey(path: Path) -> np.ndarray:
    return one_channel(path, read_pixels(path))


def one_channel(path: Path, pixels: np.ndarray) -> np.ndarray:
    """(rows, columns), also if saved as colour. Transparent pixels are NaN."""
    grey, others = pixels[..., 0], pixels[..., 1 : 3 if pixels.shape[2] > 2 else 1]
    if not all(np.array_equal(grey, other, equal_nan=True) for other in np.moveaxis(others, 2, 0)):
        raise InputError(f"{path} is in colour; export the values themselves, not a colour map.")
    if pixels.shape[2] in (2, 4) and not pixels[..., -1].all():
        return np.where(pixels[..., -1] > 0, grey, np.nan)
    return grey


def is_deep(image: Image.Image) -> bool:
    """Whether an opened file has over eight bits. Of colour, Pillow keeps only the top eight."""
    return image.mode[0] in "IF" or ";16" in str(getattr(image, "tile", ""))


def _is_beyond_pillow(path: Path) -> bool:
    """By a TIFF's tags: deep colour, or doubles. Layouts that would be garbled are refused."""
    with path.open("rb") as file:
        header = file.read(8)
        tags = TiffImagePlugin.ImageFileDirectory_v2(header + file.read(8 * (header[2] == 43)))
        file.seek(tags.next)
        tags.load(file)
        named = tags.named()
    strips = zip(named.get("StripOffsets", ()), named.get("StripByteCounts", ()), strict=False)
    assert named and max(map(sum, strips), default=0) <= path.stat().st_size, "it is cut short"
    bits = max(named.get("BitsPerSample", [1]))
    check_size(path, named["ImageLength"], named["ImageWidth"])
    samples = named.get("SamplesPerPixel", 1)
    planar = samples > 1 and named.get("PlanarConfiguration") == 2
    half = bits == 16 and 3 in named.get("SampleFormat", ())
    grey_or_rgb = named.get("PhotometricInterpretation") in (1, 2)
    if bits > 8 and (bits % 16 or planar or half or not grey_or_rgb):
        raise InputError(
            f"{path} is an unusual kind of {bits}-bit TIFF; save it as grey or interleaved RGB "
            "with 16-bit integers or 32-bit floats."
        )
    return bool(bits > (8 if samples > 1 else 32))


def _read_shallow(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" * image.has_transparency_data
    is_plain = image.mode == mode or image.mode[0] in "IF"
    pixels = np.atleast_3d(np.array(image if is_plain else image.convert(mode)))
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """By EXIF's number."""
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    down, across = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return pixels[::down, ::across]


def _read_deep(path: Path) -> np.ndarray:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels is not None, "its pixels cannot be decoded"
    return pixels[..., None] if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _check_single(path: Path, image: Image.Image) -> None:
    """A camera's thumbnail or gain map is no second picture."""
    if getattr(image, "is_animated", False) and image.format != "MPO":
        size, second = image.size, ImageSequence.Iterator(image)[1].size
        if second == size:
            raise InputError(f"{path} holds several pictures; save them as a folder or a video.")
        image.seek(0)


def _in_srgb(image: Image.Image) -> Image.Image:
    """In 8 bits, if it has a profile that makes a difference. Else it is returned as it is."""
    if image.mode not in _COLOUR_MODES or not (profile := image.info.get("icc_profile")):
        return image
    mode = "CMYK" if image.mode == "CMYK" else "RGB" + "A" * image.has_transparency_data
    transform = _to_srgb(profile, mode)
    return transform.apply(ImageOps.exif_transpose(image).convert(mode)) if transform else image


@lru_cache(maxsize=4)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Like any viewer, this passes over a broken profile."""
    with suppress(ImageCms.PyCMSError):
        srgb, shown = ImageCms.createProfile("sRGB"), mode.replace("CMYK", "RGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, shown)
        cube = Image.fromarray(17 * np.indices((16,) * 3, np.uint8).T.reshape(64, 64, 3))
        moved = np.array(transform.apply(cube.convert(mode)))[..., :3]
        if cv2.absdiff(moved, np.array(cube)).max() > 2:
            return transform
    return None
