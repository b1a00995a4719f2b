"""A trained encoder, as functions from gaze to arrays."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from gazebench.data.recording import SLACK_MS, Recording
from gazebench.models.devices import load_weights, pick_device, weights_of
from gazebench.models.embedder import Embedder, ModuleInputs
from gazebench.models.encoder import inputs
from gazebench.models.encoder.inputs import PATCH_MS, PRESENT_INPUTS, Samples
from gazebench.models.encoder.live import EncoderLive
from gazebench.models.encoder.module import EncoderModule
from gazebench.models.encoder.network import Network, new_network
from gazebench.models.live import latest_input
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Tokenizer
lazy from gazebench.models.encoder.settings import EncoderSettings

PATCHES_AT_ONCE = 2048  # their layers' outputs stay in the processor's cache


class GazeEncoder(Embedder):
    """A state rests on the last `context_len` whole patches, and on the gaze up to the latest sample."""

    learner: EncoderSettings

    def __init__(
        self, learner: EncoderSettings, tokenizer: Tokenizer, saved: Bundle, accelerator: str = "auto"
    ) -> None:
        super().__init__(learner, tokenizer, saved)
        self.device = pick_device(accelerator)
        self.network = new_network(learner.width, learner.layers, seed=0)
        load_weights(self.network, saved.arrays)
        self.network.to(self.device).eval()

    @property
    def width(self) -> int:
        return self.network.width

    @property
    def context_len(self) -> int:
        return self.network.context_len

    def module_inputs(self, recording: Recording) -> ModuleInputs:
        """A row for each patch. It is known once a valid sample lies at or past its end."""
        samples = Samples.of(recording)
        if not len(samples.time_ms):
            return ModuleInputs(
                np.empty((0, PRESENT_INPUTS), np.float32), np.empty(0), np.empty(0), np.empty(0, int)
            )
        time_ms = PATCH_MS * np.arange(inputs.patch_number(samples.time_ms[-1]) + 1)
        parts = np.array_split(time_ms, len(time_ms) // PATCHES_AT_ONCE + 1)
        values = np.concatenate([inputs.present_at(samples, part) for part in parts])
        known_at_ms = samples.time_ms[samples.time_ms.searchsorted(time_ms - SLACK_MS)]
        return ModuleInputs(values, time_ms, known_at_ms, np.zeros(len(time_ms), int))

    def states_at(self, recording: Recording, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.states_in(Samples.of(recording), times_ms)

    def states_in(self, samples: Samples, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        latest, age_ms = latest_input(samples.time_ms, samples.time_ms, times_ms)
        distinct, position = np.unique(latest[latest >= 0], return_inverse=True)
        states = np.zeros((len(times_ms), self.width), np.float32)
        states[latest >= 0] = self._states(samples, samples.time_ms[distinct])[position]
        return states, age_ms

    @torch.inference_mode()
    def pool(self, windows: Sequence[Recording]) -> np.ndarray:
        """Made from the mean of every layer over each window's patches; zeros for a window with no gaze."""
        stretches = [Samples.of(window) for window in windows]
        lengths = np.array(
            [
                inputs.patch_number(window.time_ms[-1]) + 1 if len(stretch.time_ms) else 0
                for window, stretch in zip(windows, stretches, strict=True)
            ]
        )
        vectors = np.zeros((len(windows), self.width), np.float32)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            size = max(1, PATCHES_AT_ONCE // length)
            means = [
                self._summed([stretches[row] for row in alike[first : first + size]], length) / length
                for first in range(0, len(alike), size)
            ]
            vectors[alike] = self.network.window_vector(torch.cat(means)).numpy(force=True)
        return vectors

    def untrained(self, seed: int) -> Self:
        return self._with_network(new_network(self.learner.width, self.learner.layers, seed), {})

    def module(self) -> EncoderModule:
        with_network = partial(self._with_network, facts={"trained_on": sorted(self.trained_on)})
        return EncoderModule(copy.deepcopy(self.network).cpu(), with_network).eval()

    def live(self, interval_ms: float) -> EncoderLive:
        return EncoderLive(self, interval_ms)

    @torch.inference_mode()
    def after_patches(self, samples: Samples, patch: np.ndarray) -> tuple[Tensor, Tensor]:
        """What the layers found at each of these sorted patch numbers, and their top."""
        first = max(0, patch[0] + 1 - self.context_len)
        found, top = self.network(self._tensor(inputs.patches([samples], first, patch[-1] + 1)[:, 0]))
        rows = self._tensor(patch - first)
        return torch.cat([part[rows] for part in found], -1), top[rows]

    @torch.inference_mode()
    def present_states(
        self, samples: Samples, times_ms: np.ndarray, found: Tensor, top: Tensor
    ) -> np.ndarray:
        """At times that gaze is known up to, given `after_patches` for the latest patch at each."""
        present = self._tensor(inputs.present_at(samples, times_ms))
        return self.network.state(found, top, present).numpy(force=True)

    def _states(self, samples: Samples, times_ms: np.ndarray) -> np.ndarray:
        """At sorted times. Only patches near them are read, so a few times in a long recording are quick."""
        states, patch = np.empty((len(times_ms), self.width), np.float32), inputs.patch_number(times_ms)
        starts_block = (np.diff(patch // PATCHES_AT_ONCE) > 0) | (np.diff(patch) > 8 * self.context_len)
        for rows in np.split(np.arange(len(patch)), np.flatnonzero(starts_block) + 1) if len(patch) else []:
            states[rows] = self.present_states(
                samples, times_ms[rows], *self.after_patches(samples, patch[rows])
            )
        return states

    def _summed(self, stretches: list[Samples], length: int) -> Tensor:
        """What the layers found, summed over the first `length` patches of each stretch."""
        sums = []
        for start in range(0, length, PATCHES_AT_ONCE):
            first = max(0, start + 1 - self.context_len)
            patches = inputs.patches(stretches, first, min(start + PATCHES_AT_ONCE, length))
            found = self.network(self._tensor(patches))[0]
            sums.append(torch.cat([part[start - first :].sum(0) for part in found], -1))
        return torch.stack(sums).sum(0)

    def _token_states(self, recording: Any) -> np.ndarray:
        """The encoder's tokens are its patches."""
        samples = Samples.of(self._reading(recording)[1])
        count = inputs.patch_number(samples.time_ms[-1]) + 1 if len(samples.time_ms) else 0
        return self._states(samples, PATCH_MS * np.arange(count))

    def _with_network(self, network: Network, facts: dict[str, Any]) -> Self:
        return type(self)(self.learner, self.tokenizer, Bundle(weights_of(network), facts), self.device.type)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
