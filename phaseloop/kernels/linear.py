"""Lets gradients flow through a linear operation whose adjoint is known."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Operation = Callable[[Tensor], Tensor]


def linear(values: Tensor, operation: Operation, adjoint: Operation) -> Tensor:
    return _Linear.apply(values, operation, adjoint)


class _Linear(torch.autograd.Function):
    """Each of the two is the other's gradient."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, operation: Operation, adjoint: Operation) -> Tensor:
        ctx.pair = adjoint, operation
        return operation(values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _Linear.apply(gradients[0], *ctx.pair), None, None
