"""How `gs`, `sgd` and `admm` each take a step. A panel is (subframes, rows, columns) of phase.

A step never waits for the host, and keeps its state in place, so a CUDA graph can replay it.
"""

import torch
from torch import Tensor

from phaseloop.kernels.fields import power
from phaseloop.solvers.objective import Objective

_DAMPING = 0.6  # light at a depth edge counts at several planes, so a whole step would overshoot
_BETAS = 0.9, 0.999
_INNER_STEPS, _IMBALANCE = 50, 10
_FIRST_PENALTY, _PENALTIES = 0.03, (1e-4, 1)


class Rule:
    def __init__(self, objective: Objective, panel: Tensor) -> None:
        self._objective, self._panel = objective, panel

    def begin(self, plane: Tensor) -> None:
        """Forgets the last target."""

    def step(self) -> None:
        raise NotImplementedError

    def between_steps(self) -> None:
        """Work that only some steps need."""


class Projection(Rule):
    """Gerchberg and Saxton: give each pixel its wanted amplitude at its plane, go back, and keep
    the phase. A whole step down the gradient of the squared error is that round trip."""

    @torch.enable_grad()
    def step(self) -> None:
        light = self._objective.optics.light(self._panel[0]).requires_grad_()
        (gradient,) = torch.autograd.grad(self._objective([light])[0], light)
        light = light.detach()
        self._panel[0] += (power(light) - _DAMPING * gradient * light.conj()).angle()


class Adam(Rule):
    def __init__(self, objective: Objective, panel: Tensor, rate: float) -> None:
        super().__init__(objective, panel)
        self._rate, self._moments = rate, panel.new_zeros(2, *panel.shape)
        self._betas, self._decayed = panel.new_tensor(_BETAS), panel.new_ones(2)

    def begin(self, plane: Tensor) -> None:
        self._moments.zero_()
        self._decayed.fill_(1)

    @torch.enable_grad()
    def step(self) -> None:
        panel = self._panel.detach().requires_grad_()
        loss, fields = self._objective([self._objective.optics.light(one) for one in panel])
        (gradient,) = torch.autograd.grad(self._penalised(loss, fields), panel)
        (mean, square), (first, second) = self._moments, 1 - self._decayed.mul_(self._betas)
        mean.lerp_(gradient, 1 - _BETAS[0])
        square.lerp_(gradient.square_(), 1 - _BETAS[1])
        size = square.sqrt().add_(1e-10).mul_(first / second.sqrt())
        self._panel.addcdiv_(mean, size, value=-self._rate)

    def _penalised(self, loss: Tensor, fields: list[Tensor]) -> Tensor:
        return loss


class Admm(Adam):
    """Choi et al., Eq. 5. Adam pulls the Laplacian of the in-focus phase toward a sparse copy of
    itself, which is renewed every so many steps."""

    def __init__(self, objective: Objective, panel: Tensor, rate: float, smoothness: float) -> None:
        super().__init__(objective, panel, rate)
        self._weight, self._penalty = smoothness, panel.new_zeros(())
        self._state: list[Tensor] = []

    def begin(self, plane: Tensor) -> None:
        super().begin(plane)
        size = len(self._panel), *plane[1:-1, 1:-1].shape
        self._state = self._state or [self._panel.new_empty(size) for _ in range(4)]
        self._laplacian, self._sparse, self._dual, self._inside = (v.zero_() for v in self._state)
        # Phase may jump between planes, so pixels on a depth edge are left out.
        sides = plane[:-2, 1:-1], plane[2:, 1:-1], plane[1:-1, :-2], plane[1:-1, 2:]
        self._inside.copy_((torch.stack(sides) == plane[1:-1, 1:-1]).all(0))
        self._penalty.fill_(_FIRST_PENALTY)
        self._steps = 0

    def _penalised(self, loss: Tensor, fields: list[Tensor]) -> Tensor:
        laplacian = phase_laplacian(torch.stack(fields)) * self._inside
        self._laplacian.copy_(laplacian.detach())
        return loss + (laplacian - self._sparse + self._dual).square().sum() * (self._penalty / 2)

    def between_steps(self) -> None:
        self._steps += 1
        if self._steps % _INNER_STEPS:
            return
        wanted, threshold = self._laplacian + self._dual, self._weight / self._penalty
        sparse = wanted - wanted.clamp(-threshold, threshold)
        primal = (self._laplacian - sparse).square().sum()
        dual = (sparse - self._sparse).square().sum()
        # The penalty doubles or halves to keep the two residuals alike (Boyd et al. 2011).
        factor = 2.0 ** (
            (primal > _IMBALANCE * dual).float() - (dual > _IMBALANCE * primal).float()
        )
        factor = (self._penalty * factor).clamp(*_PENALTIES) / self._penalty
        self._sparse.copy_(sparse)
        self._dual.copy_((wanted - sparse) / factor)
        self._penalty *= factor


def phase_laplacian(fields: Tensor) -> Tensor:
    """From wrapped differences, without the border. Darkness, which has no phase, gives 0."""

    def turn(later: Tensor, earlier: Tensor) -> Tensor:
        real, imaginary = torch.view_as_real(later * earlier.conj()).unbind(-1)
        return torch.atan2(imaginary.contiguous(), real + 1e-3)

    across = turn(fields[..., 1:-1, 1:], fields[..., 1:-1, :-1])
    down = turn(fields[..., 1:, 1:-1], fields[..., :-1, 1:-1])
    return across.diff(dim=-1) + down.diff(dim=-2)
