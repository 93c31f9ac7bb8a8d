"""The U-Net of Choi et al. 2021, at any size."""

import torch
from torch import Tensor, nn

from phaseloop.kernels.hop import Size


class UNet(nn.Module):
    """`width` features at full resolution, doubling at each of `levels` halvings, up to 16 times.

    (batch, channels, rows, columns) in and out. It starts close to passing its input through.
    With `outputs`, it gives that many channels, starts at random and does not normalise, so that
    what it gives for one picture can be compared with what it gives for another.
    """

    def __init__(self, channels: int, width: int, levels: int, outputs: int | None = None) -> None:
        super().__init__()
        self._multiple = 2**levels
        widths = [width * min(2**level, 16) for level in range(levels + 1)]
        self.downs, self.ups = nn.ModuleList(), nn.ModuleList()
        for level in range(levels):
            outer, inner = widths[level], widths[level + 1]
            down = nn.Conv2d(outer if level else channels, inner, 5, 2, 2)
            up = nn.ConvTranspose2d(inner if level == levels - 1 else 2 * inner, outer, 4, 2, 1)
            norm = [_InstanceNorm()] * (level > 1 and not outputs)
            self.downs.append(nn.Sequential(down, *norm, nn.LeakyReLU(0.2, inplace=True)))
            self.ups.append(nn.Sequential(up, *norm, *[nn.ReLU(inplace=True)] * (level > 0)))
        self.last = nn.Conv2d(channels + width, outputs or channels, 4, padding=2)
        if not outputs:
            self._pass_through(channels)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def _pass_through(self, channels: int) -> None:
        for name, parameter in self.named_parameters():
            parameter.zero_() if name.endswith("bias") else parameter.normal_(0, 0.02)
        self.last.weight[:, :channels] = 0
        self.last.weight[:, :channels, 2, 2] = torch.eye(channels)

    def forward(self, pictures: Tensor) -> Tensor:
        rows, columns = pictures.shape[-2:]
        padding = 0, -columns % self._multiple, 0, -rows % self._multiple
        x = nn.functional.pad(pictures, padding).contiguous(memory_format=torch.channels_last)
        skips = []
        for down in self.downs:
            skips.append(x)
            x = down(x)
        for up in self.ups[::-1]:
            x = up(x)
            x = torch.cat([skips.pop().to(x.dtype), x], 1)
        return self.last(x)[..., :rows, :columns]


def deepest(size: Size) -> int:
    """The most levels that leave more than one pixel to normalise."""
    return (max(size) - 1).bit_length() - 1


class _InstanceNorm(nn.Module):
    """As a group norm, which keeps the channels last."""

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.group_norm(x, x.shape[1])
