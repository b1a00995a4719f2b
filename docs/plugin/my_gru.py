"""A lab's own model, for `python -m gazebench --config-dir` on this folder."""

from pydantic import PositiveInt
from torch import Tensor, nn

from gazebench.models.next_token import NextTokenLearner


class GRU(NextTokenLearner):
    name: str = "gru"
    layers: PositiveInt = 1

    def body(self) -> nn.GRU:
        return nn.GRU(self.width, self.width, self.layers, batch_first=True)

    def run_body(self, body: nn.GRU, embedded: Tensor) -> Tensor:
        states, _last = body(embedded)
        return states
