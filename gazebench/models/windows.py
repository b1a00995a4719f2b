"""Windows of tokens, cut from one padded stream: all of them to score, or draws to train on."""

import math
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

TOKENS_AT_ONCE = 1024  # small enough to stay in the processor's cache
VALIDATION_TARGETS = 8192
MIN_BATCH, MIN_BATCHES_PER_EPOCH = 16, 12
WINDOWS_PER_SHIFT = 16
WINDOWS_PER_DRAW = 65_536
ROW_TOKENS = 64  # for a network that slides; in longer rows, attention costs more than the overlap saves
MIN_ROWS = 4  # of a batch whose windows are joined


def window_batches(data: TrainingData, network: Network, settings: TrainerSettings, seed: int) -> Batches:
    shape, size = network.settings, settings.batch_size
    per_epoch = sum(len(own) // (1 if shape.targets == "last" else shape.context_len) for own in data.train)
    if settings.patience is not None:
        # With only a few batches to an epoch, a model learns the data by heart before it learns its rules.
        size = min(size, max(MIN_BATCH, per_epoch // MIN_BATCHES_PER_EPOCH))
    joined = 1
    if network.slides and shape.targets == "all" and _draws_all_tokens_alike(settings):
        # In a longer row more targets have their whole context, as they will have when they are scored.
        joined = max(1, min(ROW_TOKENS // shape.context_len, size // max(MIN_ROWS, settings.devices)))
        if settings.patience is None:  # a fixed budget is spent exactly
            joined = math.gcd(joined, size)
    sources = [Windows(sequences, network, joined) for sequences in data.train]
    return Batches(
        draw=partial(_draw, sources, data.shares, size // joined, settings, seed),
        validation=[Windows(sequences, network, joined).validation() for sequences in data.validation],
        shares=data.shares,
        epoch_steps=per_epoch // size,
        windows_in_a_row=joined,
    )


def _draws_all_tokens_alike(settings: TrainerSettings) -> bool:
    return settings.sampling == "token" and settings.max_windows_per_recording is None


def _draw(
    sources: list[Windows], shares: list[float], size: int, settings: TrainerSettings, seed: int, first: int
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


def states_ending(network: Network, stream: Tensor, ends: np.ndarray) -> Iterator[tuple[slice, Tensor]]:
    """The states after these sorted places in a padded stream, some of `ends` at a time."""
    context_len = network.settings.context_len
    new = max(context_len, ROW_TOKENS - context_len) if network.slides else 1  # states from one window
    tiles = ends // new
    if np.count_nonzero(np.diff(tiles, prepend=-1)) * (context_len + new - 1) > len(ends) * context_len:
        new, tiles = 1, ends  # few and far apart
    firsts = np.append(np.flatnonzero(np.diff(tiles, prepend=-1)), len(ends))
    size = windows_at_once(context_len + new - 1, stream.device)
    for start in range(0, len(firsts) - 1, size):
        own = firsts[start : start + size + 1]
        rows, places = slice(own[0], own[-1]), new * tiles[own[:-1], None] + np.arange(1 - context_len, new)
        states = network(stream[places.clip(0, len(stream) - 1)], last_only=new == 1)[:, -new:]
        yield rows, states[np.repeat(np.arange(len(places)), np.diff(own)), ends[rows] % new]


class Windows:
    """A window is named by where it ends in the stream, and holds `length` + 1 values.

    It is `joined` contexts long. A context of padding parts any two sequences in it.
    """

    def __init__(self, sequences: Sequences, network: Network, joined: int = 1) -> None:
        self.sequences, self.length = sequences, joined * network.settings.context_len
        self.one_target = network.settings.targets == "last"
        self.stream, self.token_ends = sequences.padded(network.settings.context_len, network.head.pad)

    def cut(self, ends: np.ndarray) -> Tensor:
        places = ends[:, None] + np.arange(-self.length, 1)
        return torch.from_numpy(self.stream.take(places, axis=0, mode="clip"))  # both ends are padding

    def validation(self) -> list[Batch]:
        """Fixed windows over the targets, or over a sample of very many."""
        ends = self._tiling(np.random.default_rng(0))
        limit = VALIDATION_TARGETS // (4 if self.one_target else self.length)
        windows = self.cut(np.random.default_rng(0).permutation(ends)[:limit])
        return list(windows.split(windows_at_once(self.length, windows.device)))

    def _tiling(self, rng: np.random.Generator) -> np.ndarray:
        """Ends of windows that together hold each token as a target, nearly all of them just once.

        The tiles shift every few windows. Otherwise, in a stream that alternates, the model would learn
        which kind of token comes at which position of a window, and fail when it is scored.
        """
        if self.one_target:
            return self.token_ends
        stretch = WINDOWS_PER_SHIFT * self.length
        shifts = rng.integers(self.length, size=self.token_ends[-1] // stretch + 1)
        # In parts, since the arrays for all tokens at once would be a long job's peak of memory.
        parts = np.array_split(self.token_ends, len(self.token_ends) // WINDOWS_PER_DRAW + 1)
        ends = (_changes(own + (shifts[own // stretch] - own) % self.length) for own in parts)
        return _changes(np.concatenate(list(ends)))

    def epochs(self, settings: TrainerSettings, rng: np.random.Generator) -> Iterator[np.ndarray]:
        if _draws_all_tokens_alike(settings):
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


def _changes(places: np.ndarray) -> np.ndarray:
    """Without those that repeat the one before."""
    return places[np.diff(places, prepend=-1) != 0]
