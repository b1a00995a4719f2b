"""Muon for the blocks' matrices and AdamW for the rest.

torch's own Muon loops over the matrices in bfloat16. Ours are small, so one batched product in float32 is
quicker, and repeatable from one machine to the next.
"""

from typing import Any

import torch
from torch import Tensor

from gazebench.models.settings import TrainerSettings
from gazebench.models.transformer import Transformer

MOMENTUM = 0.8
WARMUP_STEPS = 10
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the published quintic, which pushes singular values towards 1
ITERATIONS = 3


class MuonAdamW(torch.optim.AdamW):
    def __init__(self, network: Transformer, settings: TrainerSettings) -> None:
        self.matrices = [weight for weight in network.blocks.parameters() if weight.ndim == 2]
        others = [
            weight for weight in network.parameters() if all(weight is not one for one in self.matrices)
        ]
        groups = [
            {"params": [one for one in others if one.ndim == 2], "weight_decay": settings.weight_decay},
            {"params": [one for one in others if one.ndim < 2], "weight_decay": 0.0},
        ]
        super().__init__(groups, betas=(MOMENTUM, 0.99), fused=True)
        self.settings, self.width, self.steps = settings, network.settings.width, 0
        self.momenta = [torch.zeros_like(weight) for weight in self.matrices]

    @torch.no_grad()
    def update(self) -> None:
        """Take a step and clear the gradients."""
        self.steps += 1
        rate = self.settings.learning_rate * min(1, self.steps / WARMUP_STEPS)
        for group in self.param_groups:
            group["lr"] = rate
        self.step()
        self.zero_grad()
        gradients: list[Any] = [weight.grad for weight in self.matrices]
        torch._foreach_lerp_(self.momenta, gradients, 1 - MOMENTUM)
        torch._foreach_lerp_(gradients, self.momenta, MOMENTUM)
        # Every matrix is a stack of squares, once the wide ones are turned.
        tall = [one if one.shape[1] == self.width else one.T for one in gradients]
        squares = _orthogonalised(torch.cat(tall).view(-1, self.width, self.width))
        parts = squares.view(-1, self.width).split([len(one) for one in tall])
        for weight, part in zip(self.matrices, parts, strict=True):
            weight.mul_(1 - rate * self.settings.weight_decay)
            weight.sub_(part if part.shape == weight.shape else part.T, alpha=rate * self.width**0.5)
            weight.grad = None


def _orthogonalised(x: Tensor) -> Tensor:
    linear, cubic, quintic = NEWTON_SCHULZ
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
