"""The demo's scene: striped planets that circle over a tiled floor at dusk, drawn with true depth.

The camera is at the origin and looks along z, with y down. Lengths are in metres.
"""

import math
from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor

from phaseloop.optics.scene import Scene

_FLOOR = 0.16  # below the camera
_HORIZON = 0.42  # of the picture's height, from the top
_FOCAL = 0.85  # of the picture's height
_LAP_SECONDS = 12
_LIGHT = (-0.48, -0.64, -0.6)  # toward the lamp
_PLANETS = (
    (0.95, 0.16, 0.10), (0.98, 0.62, 0.08), (0.20, 0.80, 0.25),
    (0.08, 0.62, 0.95), (0.75, 0.25, 0.95),
)  # fmt: skip


def demo_scenes(size: tuple[int, int], fps: float, device: torch.device) -> Iterator[Scene]:
    stage = _Stage(size, device)
    for index in count():
        picture, nearness = stage.draw(index / fps)
        yield Scene.of(picture, nearness, "relative", linear=True)


class _Stage:
    def __init__(self, size: tuple[int, int], device: torch.device) -> None:
        self._focal, self._device = _FOCAL * size[0], device
        self._origin = _HORIZON * size[0], size[1] / 2
        # Each pixel's ray is (x, y, 1).
        self._y = ((torch.arange(size[0], device=device) + 0.5 - self._origin[0]) / self._focal)[
            :, None
        ]
        self._x = ((torch.arange(size[1], device=device) + 0.5 - self._origin[1]) / self._focal)[
            None
        ]
        self._floor_z = _FLOOR / self._y.clamp(min=1e-3)
        self._backdrop = torch.where(self._y[..., None] > 0, self._floor(), self._sky())
        self._nearness = (self._y / _FLOOR).clamp(0, 2.9).expand(size)
        self._colours = torch.tensor(_PLANETS, device=device)

    def draw(self, seconds: float) -> tuple[Tensor, Tensor]:
        """Linear RGB, and 1 / z."""
        picture, nearness = self._backdrop.clone(), self._nearness.clone()
        planets = []
        for index, colour in enumerate(self._colours):
            angle = 2 * math.pi * (seconds / _LAP_SECONDS + index / len(_PLANETS))
            z = 1 / (1.45 + 0.95 * math.cos(angle))  # even in diopters, as the planes are
            radius = 0.055 + 0.06 * z
            lift = 0.09 * z * abs(math.sin(3 * angle))
            planets.append(
                (z, 0.72 * z * math.sin(angle), _FLOOR - radius - lift, radius, colour, 5 * angle)
            )
        for z, x, _, radius, *_ in planets:
            self._shadow(picture, x, z, radius)
        for planet in sorted(planets, key=lambda planet: -planet[0]):
            self._planet(picture, nearness, *planet)
        return picture, nearness

    def _rgb(self, *values: float) -> Tensor:
        return torch.tensor(values, device=self._device)

    def _sky(self) -> Tensor:
        x, height = self._x, -self._y
        glow = torch.exp(-7 * height.clamp(min=0))[..., None]
        sky = torch.lerp(self._rgb(0.008, 0.012, 0.07), self._rgb(0.85, 0.26, 0.14), glow)
        sun = torch.hypot(x - 0.42, height - 0.15)
        disc = ((0.085 - sun) * self._focal).clamp(0, 1) * 0.7 + 0.3 * torch.exp(-9 * sun)
        sky = sky + disc[..., None] * self._rgb(0.9, 0.65, 0.3)
        stars = torch.rand(70, 2, generator=torch.Generator().manual_seed(1)).to(self._device)
        star = max(0.002, 1 / self._focal)
        across = torch.exp(-(((x - (2 * stars[:, :1] - 1)) / star) ** 2))
        down = torch.exp(-(((height - (0.2 + 0.3 * stars[:, 1])) / star) ** 2))
        sky = sky + 0.7 * (down @ across)[..., None]
        for scale, shade in (1.0, (0.16, 0.05, 0.13)), (0.55, (0.04, 0.02, 0.07)):
            ridge = sum(torch.sin(k * x / scale + k * k).abs() / k for k in (2.3, 5.1, 11.7, 23.9))
            cover = ((0.22 * scale * (0.78 - ridge) - height) * self._focal).clamp(0, 1)
            sky = torch.lerp(sky, self._rgb(*shade), cover[..., None])
        return sky.clamp(max=0.95)

    def _floor(self) -> Tensor:
        z, tile = self._floor_z, 0.08
        # Each edge is softened by its pixel's footprint, so that distant tiles do not alias.
        across = (torch.sin(math.pi * self._x * z / tile) * tile * self._focal / (2 * z)).clamp(
            -1, 1
        )
        along = (torch.sin(math.pi * z / tile) * tile * self._focal * _FLOOR / (3 * z * z)).clamp(
            -1, 1
        )
        check = (0.5 + 0.5 * across * along)[..., None]
        tiles = torch.lerp(self._rgb(0.015, 0.025, 0.07), self._rgb(0.28, 0.36, 0.5), check)
        return torch.lerp(self._rgb(0.3, 0.11, 0.14), tiles, torch.exp(-z / 3)[..., None])

    def _box(self, x: float, y: float, half: float) -> tuple[slice, slice]:
        """The pixels within `half` of the ray (x, y, 1)."""
        rows, columns = (
            slice(
                *(max(0, round(origin + self._focal * (centre + side))) for side in (-half, half))
            )
            for origin, centre in zip(self._origin, (y, x), strict=True)
        )
        return rows, columns

    def _shadow(self, picture: Tensor, x: float, z: float, radius: float) -> None:
        rows, columns = self._box(x / z, _FLOOR / z, 2.6 * radius / z)
        floor_z = self._floor_z[rows]
        gap = (self._x[:, columns] * floor_z - x) ** 2 + (floor_z - z) ** 2
        picture[rows, columns] *= (1 - 0.85 * torch.exp(-1.2 * gap / radius**2))[..., None]

    def _planet(
        self, picture: Tensor, nearness: Tensor,
        z: float, x: float, y: float, radius: float, colour: Tensor, spin: float,
    ) -> None:  # fmt: skip
        size = radius / z
        box = self._box(x / z, y / z, size + 2 / self._focal)
        nx, ny = (self._x[:, box[1]] - x / z) / size, (self._y[box[0]] - y / z) / size
        off_centre = nx**2 + ny**2
        nz = -(1 - off_centre).clamp(min=0).sqrt()
        lit = (nx * _LIGHT[0] + ny * _LIGHT[1] + nz * _LIGHT[2]).clamp(min=0)
        latitude = 0.6 * ny + 0.8 * (nx * math.cos(spin) + nz * math.sin(spin))
        stripes = (4 * torch.sin(14 * latitude) - 1).clamp(0, 1)[..., None]
        surface = (colour + stripes * (0.95 - colour)) * (0.06 + 0.8 * lit)[..., None]
        cover = ((1 - off_centre) * (size * self._focal / 2)).clamp(0, 1)
        picture[box] = torch.lerp(
            picture[box], surface + 0.3 * lit[..., None] ** 40, cover[..., None]
        )
        nearness[box] = torch.where(cover > 0.5, 1 / (z + radius * nz), nearness[box]).clamp(
            max=2.9
        )
