"""A trained network as a part of someone else's."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from gazebench.errors import DataError
from gazebench.models.learner import Model
from gazebench.models.network import Network, TokenHead
from gazebench.models.windows import states_ending


class GazeModule(nn.Module):
    """Tokens to states, the same as `model.embed` gives. It passes gradients, and moves like any module.

    `tokens` has shape (..., length), or (..., length, 2) from a continuous tokenizer, and each row is one
    sequence. `mask` has shape (..., length) and is True at real tokens; padding may be on either side.
    Without a mask, padding is `tokenizer.pad_id`, or NaN for continuous values.
    """

    def __init__(self, network: Network, with_network: Callable[[Network], Model]) -> None:
        super().__init__()
        self.network, self._with_network = network, with_network
        if isinstance(network.head, TokenHead):
            network.head.in_place = False
        self.width, self.context_len = network.settings.width, network.settings.context_len

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """The state after each token, shape (..., length, width). It is zero at padding."""
        rows, real = self._rows(tokens, mask)
        row, position = real.flatten(0, -2).nonzero(as_tuple=True)
        return self._spread(self._states(rows, row, position), real)

    def last_state(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """The state after each row's last real token, shape (..., width). It is zero if there is none."""
        rows, real = self._rows(tokens, mask)
        flat = real.flatten(0, -2)
        row, position = (flat & (flat.cumsum(1) == flat.sum(1, keepdim=True))).nonzero(as_tuple=True)
        return self._spread(self._states(rows, row, position), real.any(-1))

    def loss(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """The mean loss in nats of predicting each real token from those before it."""
        rows, real = self._rows(tokens, mask)
        row, position = real.flatten(0, -2).nonzero(as_tuple=True)
        before, targets = self._states(rows, row, position - 1), rows[row, position + self.context_len]
        return self.network.head.nats(before[:, None], targets[:, None]).sum() / max(len(row), 1)

    def to_model(self) -> Model:
        """A gazebench model with the weights as they are now. It has no forecaster, as states have moved."""
        return self._with_network(self.network)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `gazebench.load_model` and `model.init=` open."""
        self.to_model().save(folder)

    def _rows(self, tokens: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """One row for each sequence, after a context of padding; and where the real tokens are."""
        head = self.network.head
        real = head.is_token(tokens)
        if real.ndim < 2 or (mask is not None and mask.shape != real.shape):
            raise DataError(
                f"tokens and mask must have the shape (batch, length), not {tuple(tokens.shape)} and "
                f"{mask if mask is None else tuple(mask.shape)}."
            )
        if mask is not None:
            real = real & mask.bool()
        rows = head.checked(tokens, real).flatten(0, real.ndim - 2)
        padding = rows.new_full((len(rows), self.context_len, *rows.shape[2:]), head.pad)
        return torch.cat([padding, rows], dim=1), real

    def _states(self, rows: Tensor, row: Tensor, position: Tensor) -> Tensor:
        ends = (row * rows.shape[1] + position + self.context_len).numpy(force=True)
        if not len(ends):  # no state, but one that is tied to the weights, so that a loss has a gradient
            return self.network(rows[:0, : self.context_len], last_only=True)[:, 0]
        return torch.cat([states for _, states in states_ending(self.network, rows.flatten(0, 1), ends)])

    def _spread(self, states: Tensor, where: Tensor) -> Tensor:
        return states.new_zeros(*where.shape, self.width).index_put((where,), states)
