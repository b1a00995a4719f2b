"""Windows of tokens, cut from one padded stream: all of them to score, or draws to train on."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, count, islice

import numpy as np
import torch
from torch import Tensor

from gazebench.models.batches import Batch, Batches
from gazebench.models.learner import TrainingData
from gazebench.models.network import Network
from gazebench.models.trainer_settings import MAX_BATCH, TrainerSettings
from gazebench.tokenizers import Sequences

TOKENS_AT_ONCE = 4096  # small enough to stay in the processor's cache
VALIDATION_TARGETS = 16_384
MIN_BATCH, MIN_BATCHES_PER_EPOCH = 16, 12
WINDOWS_PER_SHIFT = 16
WINDOWS_PER_DRAW = 65_536


def window_batches(data: TrainingData, network: Network, settings: TrainerSettings, seed: int) -> Batches:
    sources = [Windows(sequences, network) for sequences in data.train]
    per_epoch, size = sum(source.per_epoch for source in sources), settings.batch_size
    if settings.patience is not None:
        # With only a few batches to an epoch, a model learns the data by heart before it learns its rules.
        size = min(size, max(MIN_BATCH, per_epoch // MIN_BATCHES_PER_EPOCH))
    return Batches(
        draw=partial(_draw, sources, data.shares, size, settings, seed),
        validation=[Windows(sequences, network).validation() for sequences in data.validation],
        shares=data.shares,
        epoch_steps=per_epoch // size,
    )


def _draw(
    sources: list["Windows"], shares: list[float], size: int, settings: TrainerSettings, seed: int, first: int
) -> Iterator[Tensor]:
    queues = [
        chain.from_iterable(source.epochs(settings, np.random.default_rng([seed, number])))
        for number, source in enumerate(sources)
    ]
    rng = np.random.default_rng([seed, len(sources)])
    for step in count():
        sizes = rng.multinomial(size, shares)
        ends = [np.fromiter(islice(queue, n), int) for queue, n in zip(queues, sizes, strict=True)]
        if step >= first:
            yield torch.cat([source.cut(part) for source, part in zip(sources, ends, strict=True)])


def windows_at_once(context_len: int, device: torch.device) -> int:
    return max(1, (TOKENS_AT_ONCE if device.type == "cpu" else MAX_BATCH) // context_len)


class Windows:
    """A window is named by where it ends in the stream, and holds `context_len` + 1 values."""

    def __init__(self, sequences: Sequences, network: Network) -> None:
        self.sequences = sequences
        self.context_len = network.settings.context_len
        self.one_target = network.settings.targets == "last"
        self.per_epoch = len(sequences) // (1 if self.one_target else self.context_len)
        self.stream, self.token_ends = sequences.padded(self.context_len, network.head.pad)

    def cut(self, ends: np.ndarray) -> Tensor:
        return torch.from_numpy(self.stream[ends[:, None] + np.arange(-self.context_len, 1)])

    def validation(self) -> list[Batch]:
        """Fixed windows over the targets, or over a sample of very many."""
        ends = self._tiling(np.random.default_rng(0))
        limit = VALIDATION_TARGETS // (4 if self.one_target else self.context_len)
        windows = self.cut(np.random.default_rng(0).permutation(ends)[:limit])
        return list(windows.split(windows_at_once(self.context_len, windows.device)))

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

    def epochs(self, settings: TrainerSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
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
