"""The Transformer's network."""

import math
from functools import lru_cache
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.models.network import INIT_SCALE, Network, Shape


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

    def forward(self, x: Tensor, last_only: bool, bias: Tensor | None = None) -> Tensor:
        """`bias` is added to the attention scores, in place of the causal mask."""
        normed = self.attention_norm(x)
        key, value = self.key_value(normed).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if last_only:
            x, normed = x[:, -1:], normed[:, -1:]
        query = self.query(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        if bias is None:
            attended = F.scaled_dot_product_attention(query, key, value, is_causal=not last_only)
        else:  # with a bias to learn, torch's own takes twice as long on a CPU
            attended = (query * query.shape[-1] ** -0.5 @ key.mT).add_(bias).softmax(-1) @ value
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(F.relu(self.up(self.mlp_norm(x)), inplace=True))


class Transformer(Network):
    def __init__(self, settings: Shape, vocab_size: int, layers: int, heads: int) -> None:
        super().__init__(settings, vocab_size)
        width = settings.width
        self.position = nn.Parameter(INIT_SCALE * torch.randn(settings.context_len, width))
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, windows: Tensor, last_only: bool = False) -> Tensor:
        x = self.head.embed(windows) + self.position
        for block in self.blocks:
            x = block(x, last_only and block is self.blocks[-1])
        return self.norm(x)

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [weight for weight in self.blocks.parameters() if weight.ndim == 2]


class SlidingTransformer(Network):
    """Each layer attends to its share of the context, by distance and not by place in a window.

    So a state rests on `context_len` tokens wherever they stand, and one pass gives those of a long stretch.
    """

    slides = True
    # Chosen on validation splits: the table and the distances have further to go than the layers.
    rate_factors: ClassVar = {"hidden": 0.75, "matrices": 2.5, "vectors": 5.0}

    def __init__(self, settings: Shape, vocab_size: int, layers: int, heads: int) -> None:
        super().__init__(settings, vocab_size)
        self.blocks = nn.ModuleList(Block(settings.width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(settings.width)
        reaches = [(settings.context_len - 1 + layer) // layers for layer in range(layers)]
        self.by_distance = nn.ParameterList(_first_attention(heads, reach).flatten() for reach in reaches)

    def forward(self, windows: Tensor, last_only: bool = False) -> Tensor:
        x = self.head.embed(windows)
        for block, flat in zip(self.blocks, self.by_distance, strict=True):
            last = last_only and block is self.blocks[-1]
            table = F.pad(flat.view(block.heads, -1), (0, 1), value=-math.inf)  # the last is out of reach
            x = block(x, last, table[:, _distances(windows.shape[1], table.shape[1] - 1, last, x.device)])
        return self.norm(x)

    hidden_matrices = Transformer.hidden_matrices


@lru_cache(maxsize=16)
@torch.inference_mode(False)  # or a later training could not use it
def _distances(length: int, beyond: int, last_only: bool, device: torch.device) -> Tensor:
    """From each token back to each, shape (length or 1, length). Out of reach is -1 or `beyond`."""
    place = torch.arange(length, device=device)
    return (place[-1 if last_only else 0 :, None] - place).clamp(-1, beyond)


def _first_attention(heads: int, reach: int) -> Tensor:
    """Scores by distance, shape (heads, reach + 1). Fixations and saccades alternate, so four heads start on
    the token before, on tokens of the latest one's kind, on those of the other kind, and on all alike.
    """
    distance = torch.arange(reach + 1.0)
    odd, fading = distance % 2, distance / 4
    roles = torch.stack([2 * (distance - 1).abs(), fading + 2 * odd, fading + 2 * (1 - odd), fading / 4])
    return -roles[torch.arange(heads) % len(roles)]
