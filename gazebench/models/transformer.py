"""A small causal Transformer over token ids, or over pairs of continuous values."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.models.settings import TransformerSettings

INIT_SCALE = 0.015


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.mix = nn.Linear(width, width, bias=False)
        self.mlp_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)
        # Attention starts by adding a little of the recent tokens to the state. Through the shared embedding
        # table that makes them likelier, which suits gaze and is slow to learn from a small dataset.
        self.key_value.weight.data[width:] = torch.eye(width)
        self.mix.weight.data = INIT_SCALE * torch.eye(width)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor, last_only: bool) -> Tensor:
        normed = self.attention_norm(x)
        key, value = self.key_value(normed).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if last_only:
            x, normed = x[:, -1:], normed[:, -1:]
        query = self.query(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=not last_only)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(F.relu(self.up(self.mlp_norm(x)), inplace=True))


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

    def embed(self, values: Tensor) -> Tensor:
        return self.embedding(values)

    def nats(self, states: Tensor, targets: Tensor) -> Tensor:
        logits = F.linear(states.flatten(0, 1), self.embedding.weight[:-1], self.bias)
        losses = CrossEntropy.apply(logits, targets.reshape(-1, 1).long() % self.pad)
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

    def embed(self, values: Tensor) -> Tensor:
        return self.embedding(torch.cat([values.nan_to_num(), self.is_token(values)[..., None]], dim=-1))

    def errors(self, states: Tensor, targets: Tensor) -> Tensor:
        return targets.nan_to_num() - self.out(states)[..., :2]

    def nats(self, states: Tensor, targets: Tensor) -> Tensor:
        log_std = self.out(states)[..., 2:].clamp(min=-7)
        z = self.errors(states, targets) * (-log_std).exp()
        return (0.5 * z**2 + log_std + 0.5 * math.log(2 * math.pi)).sum(-1) * self.is_token(targets)


class Transformer(nn.Module):
    """Padding is an input like any other: it tells the model that the sequence has just begun."""

    def __init__(self, settings: TransformerSettings, vocab_size: int) -> None:
        super().__init__()
        self.settings = settings
        width = settings.width
        self.head = TokenHead(vocab_size, width) if vocab_size else GaussianHead(width)
        self.position = nn.Parameter(INIT_SCALE * torch.randn(settings.context_len, width))
        self.blocks = nn.ModuleList(Block(width, settings.heads) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, windows: Tensor, last_only: bool = False) -> Tensor:
        """The state after each position, shape (batch, context_len or 1, width)."""
        x = self.head.embed(windows) + self.position
        for block in self.blocks:
            x = block(x, last_only and block is self.blocks[-1])
        return self.norm(x)

    def loss(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Summed nats and the number of targets, for windows of `context_len` + 1 values."""
        last_only = self.settings.targets == "last"
        targets = windows[:, -1:] if last_only else windows[:, 1:]
        states = self(windows[:, :-1], last_only)
        return self.head.nats(states, targets).sum(), self.head.is_token(targets).sum()
