"""Picture to amplitude: decode sRGB, resize in linear light, take the square root."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.hop import Size


def to_amplitude(picture: Tensor, size: Size, linear: bool) -> Tensor:
    """(rows, columns, channels), uint8 or 0 to 1 in float32, any strides -> (channels, *size).

    The filter is a tent, as wide as the larger of the two pixels. Values are clamped; NaN is black.
    """
    if runs_triton(picture.device):
        from phaseloop.kernels.triton.resize import resize_to_amplitude

        return resize_to_amplitude(picture, size, linear)
    channels = picture.permute(2, 0, 1).contiguous()
    if picture.dtype == torch.uint8:
        table = _intensity(torch.arange(256, device=picture.device) / 255, linear)
        intensity = table.index_select(0, channels.flatten().int()).view(channels.shape)
    else:
        intensity = _intensity(channels.nan_to_num(0).clamp(0, 1), linear)
    if intensity.shape[1:] != size:
        # Never one pixel wide: PyTorch 2.13 then gives every row the same value.
        if size[1] == 1:
            intensity = _tent(intensity.mT, (size[1], size[0])).mT.contiguous()
        else:
            intensity = _tent(intensity, size)
    return intensity.sqrt()


def _tent(intensity: Tensor, size: Size) -> Tensor:
    return torch.nn.functional.interpolate(intensity[None], size, mode="bilinear", antialias=True)[
        0
    ]


def _intensity(value: Tensor, linear: bool) -> Tensor:
    return value if linear else decode_srgb(value)


def decode_srgb(value: Tensor) -> Tensor:
    return torch.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def encode_srgb(intensity: Tensor) -> Tensor:
    curve = 1.055 * intensity ** (1 / 2.4) - 0.055
    return torch.where(intensity <= 0.0031308, 12.92 * intensity, curve)
