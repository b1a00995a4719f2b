"""The encoder as a part of someone else's network."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from gazebench.errors import DataError
from gazebench.models.encoder.inputs import PATCH_INPUTS, PRESENT_INPUTS
from gazebench.models.encoder.network import Network
from gazebench.models.learner import Model


class EncoderModule(nn.Module):
    """Patches to states, the same as `model.embed` gives. It passes gradients, and moves like any module.

    `patches` has shape (..., length, inputs), with rows from `model.module_inputs` or `FrameGaze`. `mask`
    has shape (..., length) and is True at real patches; padding may be on either side. Without a mask,
    padding is NaN.
    """

    def __init__(self, network: Network, with_network: Callable[[Network], Model]) -> None:
        super().__init__()
        self.network, self._with_network = network, with_network
        self.width, self.context_len = network.width, network.context_len
        network.ahead.requires_grad_(False)  # only pretraining uses it

    def train(self, mode: bool = True) -> Self:
        """A row's vector never depends on the rest of its batch."""
        super().train(mode)
        self.network.standardise.eval()
        return self

    def forward(self, patches: Tensor, mask: Tensor | None = None) -> Tensor:
        """The state after each patch, shape (..., length, width). It is zero at padding."""
        patches, real, found, top = self._read(patches, mask)
        return (self.network.state(found, top, patches) * real[..., None]).movedim(0, -2)

    def last_state(self, patches: Tensor, mask: Tensor | None = None) -> Tensor:
        """The state after each row's last real patch, shape (..., width). It is zero if there is none."""
        patches, real, found, top = self._read(patches, mask)
        last = (real & (real.cumsum(0) == real.sum(0)))[..., None]
        latest = ((part * last).sum(0) for part in (found, top, patches))
        return self.network.state(*latest) * last.any(0)

    def pool(self, patches: Tensor, mask: Tensor | None = None) -> Tensor:
        """One vector for each row, as `model.embed_windows` gives, shape (..., width)."""
        _, real, found, _ = self._read(patches, mask)
        count = real.sum(0)[..., None]
        return self.network.window_vector((found * real[..., None]).sum(0) / count.clamp(min=1)) * (count > 0)

    def to_model(self) -> Model:
        """A gazebench model with the weights as they are now. It has no forecaster, as states have moved."""
        return self._with_network(self.network)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `gazebench.load_model` and `model.init=` open."""
        self.to_model().save(folder)

    def _read(self, patches: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """With time first: the patches, which of them are real, what the layers found, and their top."""
        rows = patches.shape[:-1]
        if (
            patches.ndim < 3
            or patches.shape[-1] != PRESENT_INPUTS
            or (mask is not None and mask.shape != rows)
        ):
            raise DataError(
                f"patches must have the shape (batch, length, {PRESENT_INPUTS}) and mask (batch, length), "
                f"not {tuple(patches.shape)} and {mask if mask is None else tuple(mask.shape)}."
            )
        real = ~patches.isnan().any(-1)
        if mask is not None:
            real = real & mask.bool()
        patches = torch.where(real[..., None], patches, 0).to(self.network.embedding.weight.dtype)
        patches, real = patches.movedim(-2, 0), real.movedim(-1, 0)
        found, top = self.network(patches[..., :PATCH_INPUTS], real)
        return patches, real, torch.cat(found, -1), top
