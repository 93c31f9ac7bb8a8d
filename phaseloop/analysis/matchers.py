"""Optical flow between two pictures. Each matcher takes (1 or 3, rows, columns) values from 0 to 1,
and gives (rows, columns, 2): where each pixel of the first went, right and down."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.reading import reading
from phaseloop.kernels.blocks import BLOCK, match_blocks

MATCHERS = "dis", "blocks", "flowformer"
Matcher = Callable[[Tensor, Tensor], Tensor]


def matcher(name: str, reach: int, checkpoint: Path | None) -> Matcher:
    if name == "flowformer":
        assert checkpoint
        return _flowformer(checkpoint)
    return _dis if name == "dis" else partial(block_flow, reach=reach)


def _grey(picture: Tensor) -> Tensor:
    return picture.square().mean(0).sqrt_().mul_(255).round_().byte()


def block_flow(first: Tensor, second: Tensor, reach: int) -> Tensor:
    moves = match_blocks(_grey(first), _grey(second), reach)
    rows, columns = first.shape[1:]
    return moves.repeat_interleave(BLOCK, 0)[:rows].repeat_interleave(BLOCK, 1)[:, :columns]


def _dis(first: Tensor, second: Tensor) -> Tensor:
    """OpenCV's dense inverse search, at full resolution and smoother than its presets."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    search.setPatchSize(12)
    search.setPatchStride(4)
    search.setVariationalRefinementAlpha(60)
    search.setVariationalRefinementIterations(10)
    before, after = (_grey(picture).cpu().numpy() for picture in (first, second))
    return torch.from_numpy(search.calc(before, after, None)).to(first.device)  # type: ignore[call-overload]


def _flowformer(checkpoint: Path) -> Matcher:
    try:
        import ptlflow
    except ImportError as error:
        raise InputError(
            f"FlowFormer needs ptlflow ({error}); install phaseloop's flowformer extra."
        ) from error
    with reading(checkpoint, "a FlowFormer checkpoint of ptlflow"):
        model = ptlflow.get_model("flowformer", str(checkpoint)).eval()

    @torch.no_grad()
    def match(first: Tensor, second: Tensor) -> Tensor:
        blue_first = torch.stack([first, second]).expand(-1, 3, -1, -1).flip(1)
        return model.to(first.device)({"images": blue_first[None]})["flows"][0, 0].permute(1, 2, 0)

    return match
