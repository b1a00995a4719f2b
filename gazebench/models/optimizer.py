"""Muon for a network's hidden matrices and AdamW for the rest.

torch's own Muon loops over the matrices in bfloat16. Ours are small, so one batched product in float32 is
quicker, and repeatable from one machine to the next.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

MOMENTUM, SECOND_MOMENTUM = 0.8, 0.99
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the published quintic, which pushes singular values towards 1
ITERATIONS = 3


class MuonAdamW(torch.optim.Optimizer):
    """A network may name its `hidden_matrices()`, each a stack of squares of one width, and have
    `rate_factors`, which scale the learning rates of the three groups but not how fast their weights decay.
    """

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        hidden: list[Tensor] = getattr(network, "hidden_matrices", list)()
        others = [weight for weight in network.parameters() if weight not in set(hidden)]
        groups: list[dict[str, Any]] = [
            {"name": "hidden", "params": hidden},
            {"name": "matrices", "params": [weight for weight in others if weight.ndim > 1]},
            {
                "name": "vectors",
                "params": [weight for weight in others if weight.ndim < 2],
                "weight_decay": 0.0,
            },
        ]
        for group in groups:
            factor = getattr(network, "rate_factors", {}).get(group["name"], 1)
            group["lr"] = learning_rate * factor
            group.setdefault("weight_decay", weight_decay / factor)
        super().__init__(groups, {"lr": learning_rate, "weight_decay": weight_decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                if weights := [weight for weight in group["params"] if weight.grad is not None]:
                    update = self._muon if group["name"] == "hidden" else self._adamw
                    update(weights, group["lr"], group["weight_decay"])
        return loss

    def _adamw(self, weights: list[Any], rate: float, weight_decay: float) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight] = {
                    "mean": torch.zeros_like(weight),
                    "square": torch.zeros_like(weight),
                    "steps": weight.new_zeros(()),
                }
        means, squares, steps = (
            [self.state[w][name] for w in weights] for name in ("mean", "square", "steps")
        )
        adamw(
            weights,
            [weight.grad for weight in weights],
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=MOMENTUM,
            beta2=SECOND_MOMENTUM,
            lr=rate,
            weight_decay=weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def _muon(self, weights: list[Any], rate: float, weight_decay: float) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight] = {"mean": torch.zeros_like(weight)}
        gradients, means = [weight.grad for weight in weights], [self.state[w]["mean"] for w in weights]
        torch._foreach_lerp_(means, gradients, 1 - MOMENTUM)
        directions = torch._foreach_lerp(gradients, means, MOMENTUM)
        width = min(weights[0].shape)
        # Every matrix is a stack of squares, once the wide ones are turned.
        tall = [matrix if matrix.shape[1] == width else matrix.T for matrix in directions]
        squares = _orthogonalised(torch.cat(tall).view(-1, width, width))
        parts = squares.view(-1, width).split([len(matrix) for matrix in tall])
        torch._foreach_mul_(weights, 1 - rate * weight_decay)
        for weight, part in zip(weights, parts, strict=True):
            weight.sub_(part if part.shape == weight.shape else part.T, alpha=rate * width**0.5)


def _orthogonalised(x: Tensor) -> Tensor:
    linear, cubic, quintic = NEWTON_SCHULZ
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
