"""The 3D motion between two recovered scenes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from phaseloop.analysis.depth import Recovery
from phaseloop.analysis.matchers import MATCHERS, Matcher, block_flow, matcher
from phaseloop.analysis.polish import Polisher
from phaseloop.errors import InputError
from phaseloop.kernels.blocks import FARTHEST
from phaseloop.kernels.follow import followed
from phaseloop.models.filters import blurred
from phaseloop.optics.views import highlight

_SHORTEST_SIDE = 32


@dataclass(frozen=True)
class FlowMethod:
    name: str = "dis"
    polish: bool = True  # the flow, with depth and confidence
    denoise: bool | None = None  # the pictures; by default for blocks, which alone it helps
    reach: int = 16  # of blocks, in pixels
    checkpoint: str | Path | None = None  # of flowformer

    def __post_init__(self) -> None:
        if self.name not in MATCHERS:
            raise InputError(f"There is no matcher {self.name!r}; choose {', '.join(MATCHERS)}.")
        if not 1 <= self.reach <= FARTHEST:
            raise InputError(f"The reach is 1 to {FARTHEST} pixels, not {self.reach}.")
        if bool(self.checkpoint) != (self.name == "flowformer"):
            raise InputError("--matcher flowformer and --checkpoint need each other.")

    @property
    def denoises(self) -> bool:
        return self.name == "blocks" if self.denoise is None else self.denoise

    @cached_property
    def match(self) -> Matcher:
        return matcher(self.name, self.reach, Path(self.checkpoint) if self.checkpoint else None)


def motion(first: Recovery, second: Recovery, method: FlowMethod | str = "dis") -> Tensor:
    """(rows, columns, 3): where each pixel of the first scene goes, in pixels right, pixels down
    and metres. The last is its depth in the second less its depth in the first."""
    method = FlowMethod(method) if isinstance(method, str) else method
    sizes = [tuple(one.image.shape) for one in (first, second)]
    if sizes[0] != sizes[1] or min(first.depth.shape) < _SHORTEST_SIDE:
        raise InputError(
            f"Motion needs two holograms of one size, at least {_SHORTEST_SIDE} a side; their "
            f"(wavelengths, rows, columns) are {sizes[0]} and {sizes[1]}."
        )
    # Files are often scaled one by one, so each has its own white.
    before, after = (
        one.image / one.image.square().mean().sqrt().clamp(1e-30) for one in (first, second)
    )
    white = highlight(before)
    before, after = (before / white).clamp_(max=1), (after / white).clamp_(max=1)
    if method.denoises:
        flow = method.match(_denoised(before, first), _denoised(after, second))
    else:
        flow = method.match(before, after)
    if method.polish:
        polisher = Polisher(first.share, (first.confidence, second.confidence))
        # A search from coarse to fine misses fine textures that blocks find.
        rival = flow if method.name == "blocks" else block_flow(before, after, method.reach)
        flow = polisher.lateral(before, after, flow, rival)
    change = followed(second.depth[None], flow, "nearest")[0] - first.depth
    if method.polish:
        change = polisher.axial(change, flow, first.spacing)
    return torch.cat([flow, change[..., None]], -1)


def _denoised(picture: Tensor, recovery: Recovery) -> Tensor:
    """Blurred where it is not in focus, since that is where speckle remains."""
    return blurred(picture, 1.5, 4).lerp_(picture, recovery.confidence**2)
