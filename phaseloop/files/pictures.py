"""Reads pictures and phase patterns, and writes PNG."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from phaseloop.errors import InputError
from phaseloop.files.output import write_atomically
from phaseloop.files.reading import check_size, reading

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".exr"}


def read_pixels(path: Path) -> np.ndarray:
    """The stored values, upright: (rows, columns, channels) of grey or RGB, then any alpha."""
    with reading(path, "a picture"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is the limit
        with Image.open(path) as stored:
            check_size(path, stored.height, stored.width)
            deep_colour = (
                len(stored.getbands()) > 1 and ";16" in str(stored.tile) and stored.format != "BMP"
            )
            image = ImageOps.exif_transpose(stored)
        if deep_colour:  # Pillow would keep only the top eight bits
            pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            assert pixels is not None, "unsupported 16-bit layout"
            return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
        if not image.mode.startswith(("I", "F")):
            grey = image.mode in ("1", "L", "LA")
            image = image.convert(("L" if grey else "RGB") + "A" * image.has_transparency_data)
        pixels = np.atleast_3d(np.array(image))
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def read_exr(path: Path) -> dict[str, np.ndarray]:
    """Each channel of the data window, by name."""
    import OpenEXR

    with reading(path, "OpenEXR"):
        low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        check_size(path, high[1] - low[1] + 1, high[0] - low[0] + 1)
        channels = OpenEXR.File(str(path), separate_channels=True).channels()
        return {name: channel.pixels.astype(np.float32) for name, channel in channels.items()}


def read_picture(path: Path) -> tuple[np.ndarray, bool]:
    """The pixels, and whether they are linear in intensity (EXR) or sRGB (all others)."""
    if path.suffix.lower() != ".exr":
        return read_pixels(path), False
    channels = read_exr(path)
    names = "RGB" if {"R", "G", "B"} <= set(channels) else "Y"
    if names[0] not in channels:
        raise InputError(f"{path} has no R, G, B or Y channel, only {', '.join(channels)}.")
    return np.stack([channels[name] for name in names], -1), True


def read_grey(path: Path) -> np.ndarray:
    """(rows, columns), also if saved as colour. Transparent pixels are NaN."""
    pixels = read_pixels(path)
    if pixels.shape[2] > 2 and (pixels[..., :3] != pixels[..., :1]).any():
        raise InputError(f"{path} is in colour; export the values themselves, not a colour map.")
    if pixels.shape[2] in (2, 4) and not pixels[..., -1].all():
        return np.where(pixels[..., -1] > 0, pixels[..., 0], np.nan)
    return pixels[..., 0]


def check_pattern(path: Path, shape: tuple[int, int]) -> None:
    """From its header alone."""
    with reading(path, "a picture"), Image.open(path) as image:
        (columns, rows), deep = image.size, image.mode[0] in "IF" or ";16" in str(image.tile)
    if deep:
        raise InputError(f"{path} is not an 8-bit picture, so it is not a phase pattern.")
    if (rows, columns) != shape:
        raise InputError(
            f"{path} is {columns}x{rows} but the SLM is {shape[1]}x{shape[0]}. "
            "A pattern cannot be resized; pass the --rig that it was made for."
        )


def read_pattern(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """Grey levels, untouched: (1 or 3, rows, columns) uint8."""
    check_pattern(path, shape)
    pixels = read_pixels(path)
    return np.ascontiguousarray(pixels[..., : 3 if pixels.shape[2] > 2 else 1].transpose(2, 0, 1))


def png_bytes(channels: np.ndarray) -> bytes:
    """From (1 or 3, rows, columns) uint8."""
    pixels = channels[0] if len(channels) == 1 else channels.transpose(1, 2, 0)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def write_png(path: Path, channels: np.ndarray) -> None:
    write_atomically(path, png_bytes(channels))


def write_png16(path: Path, pixels: np.ndarray) -> None:
    """From (rows, columns) or (rows, columns, RGB) uint16."""
    _, encoded = cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])
    write_atomically(path, encoded.tobytes())
