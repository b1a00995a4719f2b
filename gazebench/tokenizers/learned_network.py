"""The learned tokenizer's network. Its weights are numpy's arrays in use and torch's in training."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gazebench.tokenizers.learned_inputs import INPUTS

HIDDEN, CODE_WIDTH = 64, 12
DECODED_TOKENS = 4  # the decoder reads this many, so a token need not repeat what those before it said


def shapes(k: int, outputs: int = INPUTS) -> dict[str, tuple[int, ...]]:
    """Of the weights of a network with `k` codes."""
    found: dict[str, tuple[int, ...]] = {"mean": (INPUTS,), "codes": (k, CODE_WIDTH)}
    for part, reads, gives in (
        ("encoder", INPUTS, CODE_WIDTH),
        ("decoder", DECODED_TOKENS * CODE_WIDTH, outputs),
    ):
        found |= {
            f"{part}.hidden": (reads, HIDDEN),
            f"{part}.hidden_bias": (HIDDEN,),
            f"{part}.out": (HIDDEN, gives),
            f"{part}.skip": (reads, gives),
            f"{part}.bias": (gives,),
        }
    return found


@dataclass(frozen=True, eq=False)
class Network:
    weights: dict[str, Any]

    def encode(self, inputs: Any) -> Any:
        """A vector for each row of inputs. The nearest of the codes is its token."""
        return self._layers("encoder", inputs - self.weights["mean"])

    def decode(self, codes: Any) -> Any:
        """The inputs, from the codes of consecutive tokens: shape (..., tokens, CODE_WIDTH)."""
        latest = np.maximum(np.arange(codes.shape[-2])[:, None] - np.arange(DECODED_TOKENS), 0)
        side_by_side = codes[..., latest, :].reshape(*codes.shape[:-1], DECODED_TOKENS * CODE_WIDTH)
        return self._layers("decoder", side_by_side)

    def _layers(self, part: str, x: Any) -> Any:
        own = self.weights
        hidden = (x @ own[f"{part}.hidden"] + own[f"{part}.hidden_bias"]).clip(min=0)
        return hidden @ own[f"{part}.out"] + x @ own[f"{part}.skip"] + own[f"{part}.bias"]
