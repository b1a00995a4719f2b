"""Tokens from a small causal VQ-VAE. It trains in torch and runs in numpy."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gazebench.errors import ConfigError, DataError
from gazebench.events import Events
from gazebench.tokenizers import learned_inputs
from gazebench.tokenizers.channel import Channel, Claim, Encoded
from gazebench.tokenizers.features import Position, PreviousEvent
from gazebench.tokenizers.fitted import Fitted, nearest
from gazebench.tokenizers.learned_inputs import INPUTS, POSITION, POSITION_SCALE_DEG, STEP, STEP_SCALE_DEG
from gazebench.tokenizers.learned_network import Network, shapes
lazy from gazebench.tokenizers.learned_training import train

MAX_CODES, MAX_STEPS = 4096, 100_000
MIN_EVENTS, MAX_EVENTS, BLOCK_EVENTS = 100, 300_000, 200  # to train on; more are thinned in blocks
MIN_STEPS, EVENTS_PER_STEP = 50, 16
ROWS_AT_ONCE = 8192
DECIMALS = 4  # of the weights, which keeps the saved file small
# The decoder's errors in position last for many tokens, so each token is less news than its error suggests.
POSITION_DOUBT = 4.0
LEAST_ERROR = 0.01


class Autoencoder(Fitted):
    """The network and its `k` codes. It reads more than a feature, so only `Learned` can use it."""

    k: int = Field(512, ge=2, le=MAX_CODES)
    max_steps: int = Field(2000, ge=10, le=MAX_STEPS)
    weights: dict[str, tuple[float, ...]] = Field({}, repr=False)  # each one flat

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        sizes = {name: math.prod(shape) for name, shape in self._shapes.items()}
        if self.weights and sizes != {name: len(values) for name, values in self.weights.items()}:
            raise ValueError(f"its weights are not those of a network with k={self.k}")
        return self

    @property
    def size(self) -> int:
        return self.k

    @property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return shapes(self.k) | {"steps_deg": (self.k, 2), "errors": (INPUTS,)}

    @cached_property
    def network(self) -> Network:
        """In double precision: rounding, which depends on how many rows go at once, then picks no code."""
        if not self.weights:
            raise ConfigError(
                "The learned tokenizer has no weights. Fit it, or open the file of a fitted one."
            )
        return Network({name: np.reshape(self.weights[name], shape) for name, shape in self._shapes.items()})

    def trained(self, rows: np.ndarray, seed: int) -> Self:
        """A copy that has learnt from consecutive rows of `read` and `read_ahead`."""
        steps = min(max(len(rows) // EVENTS_PER_STEP, MIN_STEPS), self.max_steps)
        weights = {name: own.astype(float) for name, own in train(rows, self.k, steps, seed).items()}
        network, inputs = Network(weights), rows[:, :INPUTS]
        ids, sums = _ids(network, inputs), np.zeros((self.k, INPUTS))
        np.add.at(sums, ids, inputs)
        means = sums / np.maximum(np.bincount(ids, minlength=self.k), 1)[:, None]
        weights["steps_deg"] = learned_inputs.step_deg(means)
        weights["errors"] = (network.decode(weights["codes"][ids]) - inputs).std(axis=0) + LEAST_ERROR
        flat = {name: own.round(DECIMALS).ravel().tolist() for name, own in weights.items()}
        return self.model_validate(self.model_dump() | {"weights": flat})

    def centres_deg(self) -> np.ndarray:
        """The typical step of each code in training."""
        return self.network.weights["steps_deg"]


class LearnedStep(PreviousEvent):
    """What one id decodes to. The id also says where gaze is and has been."""

    ignores_offset = False
    zero_token: bool = False


class Learned(Channel):
    feature: LearnedStep = LearnedStep()
    quantizer: Autoencoder
    event_type: Literal[False] = False

    @property
    def memory_ms(self) -> float:
        return learned_inputs.LAGS_MS[-1]

    def fit(self, events: Sequence[Events], seed: int) -> Self:
        count, rng, rows = sum(map(len, events)), np.random.default_rng(seed), []
        if count < MIN_EVENTS:
            raise DataError(
                f"The learned tokenizer needs at least {MIN_EVENTS} events to train on, about 10 s of gaze, "
                f"and the training recordings hold {count}."
            )
        for found in filter(len, events):
            block = np.arange(len(found)) // BLOCK_EVENTS
            if (kept := (rng.random(block[-1] + 1) < MAX_EVENTS / count)[block]).any():
                parts = learned_inputs.read(found)[kept], learned_inputs.read_ahead(found)[kept]
                rows.append(np.hstack(parts, dtype=np.float32))
        return self.model_copy(update={"quantizer": self.quantizer.trained(np.concatenate(rows), seed)})

    def encode(self, events: Events) -> Encoded:
        step_deg, known_at_ms = self.feature.measure(events)
        inputs = learned_inputs.read(events) if len(events) else np.empty((0, INPUTS))
        ids = _ids(self.quantizer.network, inputs)
        return Encoded(ids, step_deg, self._status(step_deg), known_at_ms, self._opens_period(events))

    def claims(self, ids: np.ndarray) -> list[Claim]:
        """Each token gives a step and a rough position, which keeps the steps' errors from adding up."""
        network = self.quantizer.network
        said, errors = network.decode(network.weights["codes"][ids]), network.weights["errors"]
        step_deg = learned_inputs.step_deg(said)
        # Steps are decoded on a logarithmic scale, so their error grows with them.
        step_error_deg = errors[STEP].mean() * (STEP_SCALE_DEG + np.linalg.norm(step_deg, axis=1))
        position_error_deg = np.full(len(ids), POSITION_DOUBT * POSITION_SCALE_DEG * errors[POSITION].mean())
        return [
            Claim(PreviousEvent(), step_deg, step_error_deg),
            Claim(Position(), POSITION_SCALE_DEG * said[:, POSITION], position_error_deg),
        ]


def _ids(network: Network, inputs: np.ndarray) -> np.ndarray:
    parts = np.array_split(inputs, len(inputs) // ROWS_AT_ONCE + 1)
    codes = network.weights["codes"]
    return np.concatenate([nearest(network.encode(part), codes) for part in parts], dtype=np.int32)
