"""Improves optical flow with what a hologram adds to a picture: depth, and a confidence.

Speckled pixels take their motion from the clean pixels of the same surface.
"""

import torch
from torch import Tensor

from phaseloop.analysis.surfaces import Surfaces
from phaseloop.kernels.follow import followed
from phaseloop.kernels.window import over_window

_SIGMAS = 40, 12, 4  # pixels; each scale corrects the last as far as its own evidence goes
_EVIDENCE = 50  # what a finer scale needs to count as much as the last
_CLEARLY, _ROUNDS = 0.4, 5


class Polisher:
    def __init__(self, depth: Tensor, confidences: tuple[Tensor, Tensor]) -> None:
        """`depth` is the first frame's, from 0 to 1."""
        self._scales = [Surfaces(depth, sigma) for sigma in _SIGMAS]
        self._first, self._second = confidences

    def lateral(self, first: Tensor, second: Tensor, flow: Tensor, rival: Tensor) -> Tensor:
        """Lucas and Kanade's method, with each pixel weighted by its confidence and its fit. It
        starts from the rival flow where that fits clearly better."""
        misfits = [(followed(second, f, "bilinear") - first).abs().sum(0) for f in (flow, rival)]
        own, other = self._scales[-1].sums(torch.stack(misfits) * (self._first + 0.01))
        flow = rival.where((other < _CLEARLY * own)[..., None], flow)
        flow = self._averaged(flow.movedim(-1, 0), self._first, 2).movedim(0, -1)
        slopes = torch.stack(torch.gradient(first, dim=(2, 1)))
        quiet = (0.01 * first.mean()) ** 2 + 1e-12
        for _ in range(_ROUNDS):
            moved, trust = followed(second, flow, "bicubic"), self._trust(flow)
            change = moved - first
            change -= over_window(change + 2, 7) - 2  # occlusion changes the brightness
            weight = (trust + 0.05) ** 2 / (
                over_window(change.square().mean(0)[None], 5)[0] + quiet
            )
            x, y = (slopes + torch.stack(torch.gradient(moved, dim=(2, 1)))) / 2
            u, v = flow.unbind(-1)
            wanted = x * u + y * v - change
            pairs = (x, x), (x, y), (y, y), (x, wanted), (y, wanted)
            terms = torch.stack([(a * b).sum(0) for a, b in pairs]).mul_(weight)
            for scale, prior in zip(self._scales, (1, _EVIDENCE, _EVIDENCE), strict=True):
                xx, xy, yy, xw, yw = scale.sums(terms)
                prior = prior + 1e-4 * (xx + yy)  # along a lone edge, rounding must not decide
                xx, yy, xw, yw = xx + prior, yy + prior, xw + prior * u, yw + prior * v
                u, v = torch.stack([yy * xw - xy * yw, xx * yw - xy * xw]) / (xx * yy - xy * xy)
            flow = torch.stack([u, v], -1)
        return flow

    def axial(self, change: Tensor, flow: Tensor, spacing: float) -> Tensor:
        """Averages the change of depth, and then again without those that disagree."""
        trust = self._trust(flow)
        mean = self._averaged(change[None], trust, 1)
        for _ in range(2):
            mean = self._averaged(
                change[None], trust / (1 + ((change - mean[0]) / spacing).abs()), 1
            )
        return mean[0]

    def _trust(self, flow: Tensor) -> Tensor:
        """Each pixel's confidence, times that of what it meets in the second frame."""
        return self._first * followed(self._second[None], flow, "bilinear", "zeros")[0]

    def _averaged(self, values: Tensor, trust: Tensor, finest: int) -> Tensor:
        weight = (trust + 0.01) ** 2
        terms, mean = torch.cat([values * weight, weight[None]]), values
        for index, scale in enumerate(self._scales[: finest + 1]):
            sums, prior = scale.sums(terms), 5 if index else 1e-9
            mean = (sums[:-1] + prior * mean) / (sums[-1] + prior)
        return mean
