"""A trained next-token network, as functions from token sequences to arrays."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from gazebench.errors import ConfigError
from gazebench.models.devices import load_weights, pick_device, seeded, weights_of
from gazebench.models.embedder import TokenEmbedder
from gazebench.models.learner import Learner, Model, TokenScorer, TrainingData
from gazebench.models.module import GazeModule
from gazebench.models.network import GaussianHead, Network
from gazebench.models.token_live import TokenLive
from gazebench.models.windows import Windows, states_ending, windows_at_once
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Sequences, Tokenizer

MakeNetwork = Callable[[int], Network]  # from the size of the vocabulary


def new_network(make: MakeNetwork, vocab_size: int, seed: int) -> Network:
    with seeded(seed):
        return make(vocab_size)


def start_network(network: Network, learner: Learner, data: TrainingData, start: Model | None) -> None:
    """Where training begins: at the marginal distribution, or at the weights of `start`."""
    if start is None:
        network.head.start_at_marginal(torch.from_numpy(np.concatenate([s.values for s in data.train])))
        return
    learner.require_continues(start)
    if start.tokenizer.channels != data.tokenizer.channels:
        raise ConfigError(
            f"model.init={learner.init} reads the tokens of its own {start.tokenizer.name}, which are "
            f"not those of this job's {data.tokenizer.name}."
        )
    load_weights(network, start.saved.arrays)


class NeuralModel(TokenScorer, TokenEmbedder):
    """Each prediction and state rests on the last `context_len` tokens of its sequence."""

    def __init__(
        self,
        learner: Learner,
        make: MakeNetwork,
        tokenizer: Tokenizer,
        saved: Bundle,
        accelerator: str = "auto",
    ) -> None:
        super().__init__(learner, tokenizer, saved)
        self._make, self.device = make, pick_device(accelerator)
        self.network = new_network(make, tokenizer.vocab_size, seed=0)
        load_weights(self.network, saved.arrays)
        self.network.to(self.device).eval()

    @property
    def width(self) -> int:
        return self.network.settings.width

    @property
    def context_len(self) -> int:
        return self.network.settings.context_len

    def bits(self, sequences: Sequences) -> np.ndarray:
        return self._predict(sequences, self.network.head.nats, ()) / math.log(2)

    def errors(self, sequences: Sequences) -> np.ndarray:
        assert isinstance(self.network.head, GaussianHead)
        return self._predict(sequences, self.network.head.errors, (2,))

    def states(self, sequences: Sequences, index: np.ndarray) -> np.ndarray:
        windows, known = Windows(sequences, self.network), np.flatnonzero(index >= 0)
        distinct, position = np.unique(index[known], return_inverse=True)
        found = np.zeros((len(distinct) + 1, self.width), np.float32)  # the last row is for -1
        for rows, states in self._states_ending(windows, windows.token_ends[distinct]):
            found[rows] = states.numpy(force=True)
        if np.array_equal(index, distinct):  # a long recording's states are too large to copy for nothing
            return found[:-1]
        source = np.full(len(index), -1)
        source[known] = position
        return found[source]

    @torch.inference_mode()
    def state_after(self, values: np.ndarray) -> np.ndarray:
        window = np.full((1, self.context_len, *values.shape[1:]), self.network.head.pad, values.dtype)
        window[0, -len(values) :] = values[-self.context_len :]
        return self.network(torch.from_numpy(window).to(self.device), last_only=True).cpu().numpy()[0, 0]

    def mean_states(self, sequences: Sequences, last: np.ndarray, length: np.ndarray) -> np.ndarray:
        """More tokens than the context are read in parts, counted from the end."""
        context_len = self.context_len
        parts = -(-length // context_len)
        owner = np.repeat(np.arange(len(last)), parts)
        back = context_len * (np.arange(len(owner)) - (np.cumsum(parts) - parts)[owner])
        counted = torch.from_numpy(np.arange(context_len, 0, -1) <= (length[owner] - back)[:, None])
        windows, size = Windows(sequences, self.network), windows_at_once(context_len, self.device)
        ends, total = windows.token_ends[last[owner] - back], np.zeros((len(last), self.width), np.float32)
        for first in range(0, len(owner), size):
            rows = slice(first, first + size)
            with torch.inference_mode():
                states = self.network(windows.cut(ends[rows])[:, 1:].to(self.device))
                summed = (states * counted[rows, :, None].to(self.device)).sum(1)
            np.add.at(total, owner[rows], summed.numpy(force=True))
        return total / length[:, None].astype(np.float32)

    def untrained(self, seed: int) -> Self:
        return self._with_network(new_network(self._make, self.tokenizer.vocab_size, seed), {})

    def module(self) -> GazeModule:
        with_network = partial(self._with_network, facts={"trained_on": sorted(self.trained_on)})
        return GazeModule(copy.deepcopy(self.network).cpu(), with_network).eval()

    def live(self, interval_ms: float) -> TokenLive:
        return TokenLive(self, interval_ms)

    def _with_network(self, network: Network, facts: dict[str, Any]) -> Self:
        saved = Bundle(weights_of(network), facts)
        return type(self)(self.learner, self._make, self.tokenizer, saved, self.device.type)

    def _predict(
        self, sequences: Sequences, measure: Callable[[Tensor, Tensor], Tensor], shape: tuple[int, ...]
    ) -> np.ndarray:
        windows, result = Windows(sequences, self.network), np.empty((len(sequences), *shape))
        with torch.inference_mode():
            for rows, states in self._states_ending(windows, windows.token_ends - 1):
                targets = torch.from_numpy(sequences.values[rows]).to(self.device)
                result[rows] = measure(states[:, None], targets[:, None])[:, 0].numpy(force=True)
        return result

    @torch.inference_mode()
    def _states_ending(self, windows: Windows, ends: np.ndarray) -> Iterator[tuple[slice, Tensor]]:
        yield from states_ending(self.network, torch.from_numpy(windows.stream).to(self.device), ends)
