"""An optimiser with which small convolutional networks learn in far fewer steps."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_KERNEL_RATE = 10  # Times Adam's, whose steps are that much longer at the same rate.


class Muon(torch.optim.Adam):
    """Orthogonalised momentum for the hidden convolutions' kernels, and Adam for the rest.

    `torch.optim.Muon` takes only matrices, and works in bfloat16.

    References
    ----------
    K. Jordan et al., "Muon: An optimizer for hidden layers in neural networks", 2024.
    """

    def __init__(self, network: nn.Module, rate: float, weight_decay: float = 0) -> None:
        kernels = [p for p in network.parameters() if p.ndim == 4 and min(p.shape[:2]) > 1]
        others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
        groups: list[dict[str, Any]] = [{"params": others}, {"params": kernels}]
        super().__init__(groups, rate, (0.9, 0.99), weight_decay=weight_decay, foreach=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[1]
        for kernel in group["params"]:
            if kernel.grad is None:  # It is frozen, or the loss does not use it.
                continue
            if not (state := self.state[kernel]):  # Adam's loader expects a step in every state.
                state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(kernel))
            momentum = state["exp_avg"]
            momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
            kernel.sub_(direction.view(kernel.shape), alpha=_KERNEL_RATE * group["lr"])
            kernel.grad = None  # Adam passes over what has no gradient.
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by Newton–Schulz steps with Jordan's coefficients."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
