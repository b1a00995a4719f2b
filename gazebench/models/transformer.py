"""A small causal Transformer over token ids, or over pairs of continuous values."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gazebench.models.next_token import NextTokenLearner
lazy from gazebench.models.attention import SlidingTransformer, Transformer
lazy from gazebench.models.network import Network


class TransformerSettings(NextTokenLearner):
    name: str = "transformer"
    layers: int = Field(2, ge=1, le=48)
    heads: int = Field(4, ge=1)
    # "sliding": the layers share the context out. "full": each sees the whole window, which is much slower.
    attention: Literal["sliding", "full"] = "sliding"

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    def network(self, vocab_size: int) -> Network:
        kind = SlidingTransformer if self.attention == "sliding" else Transformer
        return kind(self, vocab_size, self.layers, self.heads)
