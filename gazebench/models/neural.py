"""A trained Transformer, as functions from token sequences to arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gazebench.errors import ConfigError
from gazebench.models.settings import TransformerSettings
from gazebench.models.transformer import GaussianHead, Transformer
from gazebench.models.windows import Windows
from gazebench.tokenizers import Sequences


def pick_device(accelerator: str = "auto") -> torch.device:
    if accelerator == "cuda" and not torch.cuda.is_available():
        raise ConfigError("trainer.accelerator=cuda, but torch finds no GPU")
    return torch.device("cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def new_network(settings: TransformerSettings, vocab_size: int, seed: int) -> Transformer:
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        torch.manual_seed(seed)
        return Transformer(settings, vocab_size)


@dataclass(frozen=True)
class NeuralModel:
    network: Transformer
    vocab_size: int
    curve: list[dict[str, float]]
    best_step: int

    @property
    def settings(self) -> TransformerSettings:
        return self.network.settings

    def bits(self, test: Sequences) -> np.ndarray:
        """Each token's loss, from up to `context_len` tokens before it in its sequence."""
        return self._predict(test, self.network.head.nats).astype(float) / math.log(2)

    def errors(self, test: Sequences) -> np.ndarray:
        """Each continuous value minus its prediction, shape (n, 2)."""
        assert isinstance(self.network.head, GaussianHead)
        return self._predict(test, self.network.head.errors).astype(float)

    def states(self, sequences: Sequences, index: np.ndarray) -> np.ndarray:
        """The state after each of the tokens `index`, shape (len(index), width); zeros for -1."""
        states = np.zeros((len(index), self.settings.width), np.float32)
        distinct, position = np.unique(index[index >= 0], return_inverse=True)
        if len(distinct):
            windows = self._windows(sequences)
            found = self._map(
                windows, windows.token_ends[distinct], lambda w: self.network(w[:, 1:], True)[:, 0]
            )
            states[index >= 0] = found[position]
        return states

    def mean_states(self, sequences: Sequences, last: np.ndarray, length: np.ndarray) -> np.ndarray:
        """The mean state over the `length` tokens up to `last`. Longer than the context is read in parts."""
        windows, context_len = self._windows(sequences), self.settings.context_len
        total = np.zeros((len(last), self.settings.width), np.float32)
        for back in range(0, length.max(initial=0), context_len):
            counts = np.clip(length - back, 0, context_len)
            for count in np.unique(counts[counts > 0]).tolist():

                def summed(batch: Tensor, count: int = count) -> Tensor:
                    return self.network(batch[:, 1:])[:, -count:].sum(1)

                rows = counts == count
                total[rows] += self._map(windows, windows.token_ends[last[rows] - back], summed)
        return total / length[:, None].astype(np.float32)

    def untrained(self, seed: int) -> "NeuralModel":
        """The same architecture as it was before training."""
        network = new_network(self.settings, self.vocab_size, seed).to(self.network.position.device)
        return NeuralModel(network, self.vocab_size, [], 0)

    def to_saved(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return weights, {"curve": self.curve, "best_step": self.best_step}

    @classmethod
    def from_saved(
        cls,
        settings: TransformerSettings,
        vocab_size: int,
        weights: dict[str, np.ndarray],
        facts: dict[str, Any],
        accelerator: str,
    ) -> "NeuralModel":
        network = new_network(settings, vocab_size, seed=0)
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return cls(network.to(pick_device(accelerator)), vocab_size, facts["curve"], facts["best_step"])

    def _windows(self, sequences: Sequences) -> Windows:
        return Windows(sequences, self.network, self.network.position.device)

    def _predict(self, test: Sequences, measure: Callable[[Tensor, Tensor], Tensor]) -> np.ndarray:
        windows = self._windows(test)
        return self._map(
            windows, windows.token_ends, lambda w: measure(self.network(w[:, :-1], True), w[:, -1:])[:, 0]
        )

    @torch.inference_mode()
    def _map(self, windows: Windows, ends: np.ndarray, function: Callable[[Tensor], Tensor]) -> np.ndarray:
        # Filled in place: thousands of small results kept between large buffers fragment the heap.
        result, done = None, 0
        for part in map(function, windows.batches(ends)):
            if result is None:
                result = part.new_empty((len(ends), *part.shape[1:]))
            result[done : done + len(part)] = part
            done += len(part)
        assert result is not None
        return result.cpu().numpy()
