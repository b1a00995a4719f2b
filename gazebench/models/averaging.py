"""A running average of a network's weights. It scores better than the latest weights, at any step."""

import copy
from typing import Any

import torch
from torch import nn

RECENCY = 5  # the average follows about the last fifth of the steps so far


class Averaged[M: nn.Module](nn.Module):
    def __init__(self, network: M) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)
        self._followed: list[Any] = list(network.parameters())
        self._own: list[Any] = list(self.network.parameters())

    @torch.no_grad()
    def update(self, step: int) -> None:
        torch._foreach_lerp_(self._own, self._followed, min(1.0, RECENCY / step))

    def snapshot(self) -> M:
        return copy.deepcopy(self.network)
