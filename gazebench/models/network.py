"""What all next-token networks share: how tokens go in, how predictions come out, and the loss."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.errors import DataError

INIT_SCALE = 0.015


class Shape(Protocol):
    """The settings of a learner that every network has."""

    @property
    def context_len(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def targets(self) -> str: ...


class CrossEntropy(torch.autograd.Function):
    """Works in the logits' own memory. Fresh buffers of that size cost a quarter of a step on a CPU."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        context.log_chances, context.targets = torch.log_softmax(logits, 1, out=logits.detach()), targets
        return -context.log_chances.gather(1, targets)

    @staticmethod
    def backward(context: Any, weight: Tensor) -> tuple[Tensor, None]:
        return context.log_chances.exp_().mul_(weight).scatter_add_(1, context.targets, -weight), None


class TokenHead(nn.Module):
    """Ids in and a softmax out, through one table. The id after the last is padding."""

    in_place = True  # quicker, but its gradient can be taken only once

    def __init__(self, vocab_size: int, width: int) -> None:
        super().__init__()
        self.pad = vocab_size
        self.embedding = nn.Embedding(vocab_size + 1, width)
        self.bias = nn.Parameter(torch.zeros(vocab_size))
        nn.init.normal_(self.embedding.weight, std=INIT_SCALE)

    def start_at_marginal(self, train: Tensor) -> None:
        counts = torch.bincount(train, minlength=self.pad) + 0.1
        self.bias.data = (counts / counts.sum()).log()

    def is_token(self, values: Tensor) -> Tensor:
        return values != self.pad

    def checked(self, values: Tensor, real: Tensor) -> Tensor:
        """A user's ids, with padding wherever they are not `real`."""
        if values.is_floating_point() or (real & ((values < 0) | (values > self.pad))).any():
            raise DataError(f"Tokens must be whole ids below {self.pad}, from the model's own tokenizer.")
        return values.long().masked_fill(~real, self.pad)

    def embed(self, values: Tensor) -> Tensor:
        return self.embedding(values)

    def nats(self, states: Tensor, targets: Tensor) -> Tensor:
        logits = F.linear(states.flatten(0, 1), self.embedding.weight[:-1], self.bias).float()
        ids = targets.reshape(-1, 1).long() % self.pad
        if self.in_place:
            losses = CrossEntropy.apply(logits, ids)
        else:
            losses = F.cross_entropy(logits, ids[:, 0], reduction="none")
        return losses.view_as(targets) * self.is_token(targets)


class GaussianHead(nn.Module):
    """Pairs in, a diagonal Gaussian out. NaN is padding."""

    pad = math.nan

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(3, width)
        self.out = nn.Linear(width, 4)
        nn.init.zeros_(self.out.weight)

    def start_at_marginal(self, train: Tensor) -> None:
        self.out.bias.data = torch.cat([train.mean(0), train.std(0, correction=0).clamp(min=1e-3).log()])

    def is_token(self, values: Tensor) -> Tensor:
        return ~values[..., 0].isnan()

    def checked(self, values: Tensor, real: Tensor) -> Tensor:
        """A user's pairs, with padding wherever they are not `real`."""
        if values.shape[-1] != 2:
            raise DataError(
                f"Continuous tokens have the shape (batch, length, 2), not {tuple(values.shape)}."
            )
        return values.to(self.out.weight.dtype).masked_fill(~real[..., None], self.pad)

    def embed(self, values: Tensor) -> Tensor:
        return self.embedding(torch.cat([values.nan_to_num(), self.is_token(values)[..., None]], dim=-1))

    def errors(self, states: Tensor, targets: Tensor) -> Tensor:
        return targets.nan_to_num() - self.out(states)[..., :2]

    def nats(self, states: Tensor, targets: Tensor) -> Tensor:
        log_std = self.out(states)[..., 2:].float().clamp(min=-7)
        z = self.errors(states, targets) * (-log_std).exp()
        return (0.5 * z**2 + log_std + 0.5 * math.log(2 * math.pi)).sum(-1) * self.is_token(targets)


class Network(nn.Module):
    """Padding is an input like any other: it tells the model that the sequence has just begun."""

    slides = (
        False  # whether `forward` takes longer windows too, with each state resting on `context_len` tokens
    )

    def __init__(self, settings: Shape, vocab_size: int) -> None:
        super().__init__()
        self.settings = settings
        self.head = TokenHead(vocab_size, settings.width) if vocab_size else GaussianHead(settings.width)

    def forward(self, windows: Tensor, last_only: bool = False) -> Tensor:
        """The state after each position, shape (batch, context_len or 1, width)."""
        raise NotImplementedError

    def loss(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Summed nats and the number of targets, for windows of `context_len` + 1 values."""
        last_only = self.settings.targets == "last"
        targets = windows[:, -1:] if last_only else windows[:, 1:]
        states = self(windows[:, :-1], last_only)
        return self.head.nats(states, targets).sum(), self.head.is_token(targets).sum()


class BodyNetwork(Network):
    """The layers that a learner gives as its `body`, between the embedding and the prediction."""

    def __init__(
        self, settings: Shape, vocab_size: int, body: nn.Module, run: Callable[[Any, Tensor], Tensor]
    ) -> None:
        super().__init__(settings, vocab_size)
        self.input_norm = nn.LayerNorm(settings.width)
        self.body, self.run = body, run
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, windows: Tensor, last_only: bool = False) -> Tensor:
        states = self.run(self.body, self.input_norm(self.head.embed(windows)))
        return self.norm(states[:, -1:] if last_only else states)
