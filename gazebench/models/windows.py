"""Windows of tokens, cut on the device from one padded stream."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from gazebench.models.settings import TrainerSettings
from gazebench.models.transformer import Transformer
from gazebench.tokenizers import Sequences

TOKENS_AT_ONCE = 4096  # small enough to stay in the processor's cache
GPU_TOKENS_AT_ONCE = 65_536
VALIDATION_TARGETS = 16_384
MIN_BATCH, MIN_BATCHES_PER_EPOCH = 16, 12
WINDOWS_PER_SHIFT = 16
WINDOWS_PER_DRAW = 65_536


class Windows:
    """A window is named by where it ends in the stream, and holds `context_len` + 1 values."""

    def __init__(self, sequences: Sequences, network: Transformer, device: torch.device) -> None:
        self.sequences = sequences
        self.context_len = network.settings.context_len
        self.one_target = network.settings.targets == "last"
        stream, self.token_ends = sequences.padded(self.context_len, network.head.pad)
        self.device = device
        self._per_epoch = len(sequences) // (1 if self.one_target else self.context_len)
        self._view = torch.from_numpy(stream).to(device).unfold(0, self.context_len + 1, 1).movedim(-1, 1)

    def batches(self, ends: np.ndarray, size: int | None = None) -> Iterator[Tensor]:
        at_once = TOKENS_AT_ONCE if self.device.type == "cpu" else GPU_TOKENS_AT_ONCE
        starts = torch.from_numpy(ends - self.context_len).to(self.device)
        for part in starts.split(size or max(1, at_once // self.context_len)):
            yield self._view[part]

    def validation(self) -> list[Tensor]:
        """Fixed windows over the targets, or over a sample of very many."""
        ends = self._tiling(np.random.default_rng(0))
        limit = VALIDATION_TARGETS // (4 if self.one_target else self.context_len)
        return list(self.batches(np.random.default_rng(0).permutation(ends)[:limit]))

    def batch_size(self, settings: TrainerSettings) -> int:
        # With only a few batches to an epoch, a model learns the data by heart before it learns its rules.
        return min(settings.batch_size, max(MIN_BATCH, self._per_epoch // MIN_BATCHES_PER_EPOCH))

    def steps_per_epoch(self, settings: TrainerSettings) -> int:
        return self._per_epoch // self.batch_size(settings)

    def training(self, settings: TrainerSettings, seed: int) -> Iterator[Tensor]:
        size = self.batch_size(settings)

        def forever() -> Iterator[Tensor]:
            left = np.empty(0, int)
            for epoch in self._epochs(settings, np.random.default_rng(seed)):
                left = np.concatenate([left, epoch])
                if whole := len(left) - len(left) % size:
                    yield from self.batches(left[:whole], size)
                    left = left[whole:]

        return islice(forever(), settings.max_steps)

    def _tiling(self, rng: np.random.Generator) -> np.ndarray:
        """Ends of windows that together hold each token as a target, nearly all of them just once.

        The tiles shift every few windows. Otherwise, in a stream that alternates, the model would learn
        which kind of token comes at which position of a window, and fail when it is scored.
        """
        if self.one_target:
            return self.token_ends
        stretch = self.token_ends // (WINDOWS_PER_SHIFT * self.context_len)
        shift = rng.integers(self.context_len, size=stretch[-1] + 1)[stretch]
        ends = self.token_ends + (shift - self.token_ends) % self.context_len
        return ends[np.diff(ends, prepend=-1) != 0]

    def _epochs(self, settings: TrainerSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
        if settings.sampling == "token" and settings.max_windows_per_recording is None:
            while True:
                yield rng.permutation(self._tiling(rng))
        borders = np.flatnonzero(np.diff(self.sequences.token_recording())) + 1
        pools = [
            rng.permutation(ends)[: settings.max_windows_per_recording]
            for ends in np.split(self.token_ends, borders)
        ]
        ends = np.concatenate(pools)
        chance = np.concatenate([np.full(len(pool), 1 / len(pool) / len(pools)) for pool in pools])
        while True:
            yield rng.choice(ends, WINDOWS_PER_DRAW, p=chance if settings.sampling == "recording" else None)
