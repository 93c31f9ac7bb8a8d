"""What is made of a camera's raw pixels."""

import cv2
import numpy as np

from phaseloop.rig import COLOURS

_THUMBNAIL_WIDTH = 200
_SATURATED = 65000  # 12-bit sensors end at 65520
# OpenCV names a mosaic by its second row's second and third pixels.
_DEMOSAIC = {
    "RGGB": cv2.COLOR_BayerBG2RGB,
    "GRBG": cv2.COLOR_BayerGB2RGB,
    "GBRG": cv2.COLOR_BayerGR2RGB,
    "BGGR": cv2.COLOR_BayerRG2RGB,
}


def _sample(raw: np.ndarray) -> np.ndarray:
    """The step is odd, so the sample of a mosaic is the same mosaic."""
    step = max(raw.shape) // (2 * _THUMBNAIL_WIDTH) | 1
    return raw[::step, ::step]


def thumbnail(raw: np.ndarray, black: float) -> np.ndarray:
    """Small, grey and flat: enough to tell one pattern from another, and quick to make."""
    sample = _sample(raw)
    rows, columns = sample.shape[0] // 2, sample.shape[1] // 2
    even = sample[: 2 * rows, : 2 * columns].astype(np.float32)
    return cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA).ravel() - black


def saturated_share(raw: np.ndarray) -> float:
    return float((_sample(raw) >= _SATURATED).mean())


def strongest_colour(raw: np.ndarray, mosaic: str) -> str:
    means = cv2.cvtColor(np.ascontiguousarray(_sample(raw)), _DEMOSAIC[mosaic]).mean((0, 1))
    return COLOURS[int(means.argmax())]


def develop(
    raws: list[np.ndarray], black: float | np.ndarray, mosaic: str | None, colour: str | None
) -> np.ndarray:
    """The mean, less black: uint16, linear in intensity. A colour camera gives that laser's
    channel, or with no laser named, RGB."""
    mean = np.mean(raws, 0, dtype=np.float32) - black
    pixels = mean.round().clip(0, 65535).astype(np.uint16)
    if mosaic is None:
        return pixels
    rgb = cv2.cvtColor(pixels, _DEMOSAIC[mosaic])
    return rgb if colour is None else np.ascontiguousarray(rgb[..., COLOURS.index(colour)])


def for_the_eye(raw: np.ndarray, black: float, mosaic: str | None) -> np.ndarray:
    """(3, rows, columns) uint8, at most about 1000 wide, with saturated pixels in magenta."""
    step = max(raw.shape) // 1000 | 1
    sample = raw[::step, ::step]
    grey = (
        255 * (np.atleast_3d(develop([sample], black, mosaic, None)) / 65535) ** (1 / 2.2)
    ).astype(np.uint8)
    view = np.broadcast_to(grey, (*sample.shape, 3)).copy()
    view[sample >= _SATURATED] = 255, 0, 255
    return view.transpose(2, 0, 1)
