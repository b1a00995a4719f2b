"""The Transformer's network."""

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

    def forward(self, x: Tensor, last_only: bool) -> Tensor:
        normed = self.attention_norm(x)
        key, value = self.key_value(normed).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if last_only:
            x, normed = x[:, -1:], normed[:, -1:]
        query = self.query(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=not last_only)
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
