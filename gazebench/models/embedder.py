"""Models that turn gaze into vectors, and forecast from them."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording
from gazebench.errors import ConfigError, DataError
from gazebench.events import Events
from gazebench.models.calibration import calibrated
from gazebench.models.forecast import Forecast, check_horizon
from gazebench.models.generate import Blinks, roll_forward
from gazebench.models.learner import Model
from gazebench.models.live import ForecastingLive, latest_input
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Clock, Sequences, recording_times
from gazebench.tokenizers.tokenizer import one_or_many
lazy from gazebench.models.forecaster import Forecaster
lazy from gazebench.models.forecaster_training import Sides, fit_forecaster


class ModuleInputs(NamedTuple):
    """What `model.module()` reads of a recording, one row at a time. Nothing in it looks ahead."""

    values: np.ndarray
    time_ms: np.ndarray
    known_at_ms: np.ndarray
    sequence: np.ndarray  # a state rests on the rows of one sequence alone


class Embedder(Model):
    """Turns gaze into vectors of `width` numbers."""

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def context_len(self) -> int:
        """How many rows of `module_inputs` a state rests on."""
        raise NotImplementedError

    def module_inputs(self, recording: Recording) -> ModuleInputs:
        tokens = self.tokenizer.causal().encode(recording)
        return ModuleInputs(tokens.values, tokens.time_ms, tokens.known_at_ms, tokens.sequence)

    def states_at(self, recording: Recording, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state that a live system would have at each time, and the age in ms of its latest input.

        Times are on the recording's clock. Where nothing is known yet, states are zeros and ages NaN.
        """
        raise NotImplementedError

    def pool(self, windows: Sequence[Recording]) -> np.ndarray:
        """One vector for each window, from that window alone: shape (n, width)."""
        raise NotImplementedError

    def untrained(self, seed: int) -> Self:
        """The same architecture as it was before training."""
        raise NotImplementedError

    def embed(
        self, recording: Any, times_ms: ArrayLike | None = None, clock: Clock | None = None
    ) -> np.ndarray:
        """The state at each time, from the gaze up to then. Without times, the state after each token."""
        if times_ms is None:
            return self._token_states(recording)
        model, recording = self._reading(recording)
        return model.states_at(recording, np.ravel(recording_times(recording, times_ms, clock)))[0]

    def embed_windows(self, recording: Any, start_ms: ArrayLike, end_ms: ArrayLike) -> np.ndarray:
        """One vector for each window, from its gaze alone. Times count from the first sample."""
        model, recording = self._reading(recording)
        starts, ends = np.ravel(start_ms), np.ravel(end_ms)
        if len(starts) != len(ends) and 1 not in (len(starts), len(ends)):
            raise DataError(f"There are {len(starts)} values of start_ms, but {len(ends)} of end_ms.")
        starts, ends = np.broadcast_arrays(starts, ends)
        if not (ends > starts).all():
            raise DataError("Each window's end_ms must be after its start_ms.")
        last_ms = 1000 * recording.duration_s
        if (outside := (starts > last_ms) | (ends <= 0)).any():
            raise DataError(
                f"The window from {starts[outside][0]:.0f} to {ends[outside][0]:.0f} ms is outside the "
                f"recording. Times count from its first sample, so it runs from 0 to {last_ms:.0f} ms."
            )
        unlabelled = replace(recording, spans={})  # or each window would search them all
        return model.pool(list(map(unlabelled.between, starts.tolist(), ends.tolist(), strict=True)))

    def forecast(
        self, recording: Any, times_ms: ArrayLike, horizon_ms: float = 200, clock: Clock | None = None
    ) -> Forecast:
        """Where gaze will be `horizon_ms` after each time, from the gaze up to that time."""
        check_horizon(horizon_ms)
        model, recording = self._reading(recording)
        return model.forecast_at(recording, np.ravel(recording_times(recording, times_ms, clock)), horizon_ms)

    def forecast_at(self, recording: Recording, times_ms: np.ndarray, horizon_ms: float) -> Forecast:
        """Times are on the recording's clock. A model with its own head overrides this and `forecasts`."""
        trace = recording.trace()
        predict = partial(self.forecaster.predict, trace, partial(self.states_at, recording))
        return calibrated(trace, predict, times_ms, float(horizon_ms))

    def generate(self, seconds: float = 10, seed: int = 0, blinks: bool = True) -> Recording:
        step_ms, centre_deg = self.forecaster.step_ms, self.forecaster.centre_deg
        if not isinstance(live := self.live(step_ms), ForecastingLive):
            raise self._lacks("way to generate gaze")
        gaps = self.forecaster.blinks if blinks else Blinks()
        return roll_forward(live, step_ms, centre_deg, gaps, seconds, seed)

    @property
    def forecasts(self) -> bool:
        return "forecaster" in self.saved.facts

    @cached_property
    def forecaster(self) -> Forecaster:
        if "forecaster" not in self.saved.facts:
            raise ConfigError(
                "This model was saved without a forecaster, which forecasts and generates gaze. Run its job "
                "with eval=forecast, or fit one with `model = model.with_forecaster(train, validation)`."
            )
        return Forecaster(self.saved)

    def with_forecaster(self, train: Any, validation: Any, seed: int = 0, max_steps: int = 1000) -> Self:
        """This model with a forecaster that has learnt from these recordings. Its states stay as they are."""
        train, validation = (list(map(as_recording, one_or_many(part))) for part in (train, validation))
        return self.with_pooled_forecaster([(train, validation)], seed, max_steps)

    def with_pooled_forecaster(self, sources: Sequence[Sides], seed: int, max_steps: int) -> Self:
        """The same from several sources. It generates gaze like the first one's."""
        head = fit_forecaster(self.states_at, sources, seed, max_steps)
        origins = self.trained_on | {own.origin for sides in sources for own in chain(*sides) if own.origin}
        model = copy.copy(self)
        vars(model).pop("forecaster", None)
        facts = self.saved.facts | head.facts | {"trained_on": sorted(origins)}
        model.saved = Bundle(self.saved.arrays | head.arrays, facts)
        return model

    def _token_states(self, recording: Any) -> np.ndarray:
        tokens = self.tokenizer.encode(recording).causal()
        return self.states_at(tokens.events.recording, tokens.known_at_ms)[0]

    def _reading(self, source: Any) -> tuple[Self, Recording]:
        """The recording that a user passed, and this model on the interface of their events, if any."""
        if isinstance(source, Events):
            interface = source.interface or self.tokenizer.interface
            return self.with_tokenizer(self.tokenizer.with_interface(interface)), source.recording
        return self, as_recording(source)


class TokenEmbedder(Embedder):
    """An embedder that has a state after each token."""

    def states(self, sequences: Sequences, index: np.ndarray) -> np.ndarray:
        """The state after each of the tokens `index`, shape (len(index), width); zeros for -1."""
        raise NotImplementedError

    def state_after(self, values: np.ndarray) -> np.ndarray:
        """The state after the last of one sequence's tokens, shape (width,)."""
        length = np.array([len(values)])
        return self.states(Sequences(values, length, np.zeros(1, int)), length - 1)[0]

    def mean_states(self, sequences: Sequences, last: np.ndarray, length: np.ndarray) -> np.ndarray:
        """The mean state over the `length` tokens up to each `last`, which lie in one sequence."""
        raise NotImplementedError

    def states_at(self, recording: Recording, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tokens = self.tokenizer.causal().encode(recording)
        last, age_ms = latest_input(tokens.time_ms, tokens.known_at_ms, times_ms)
        return self.states(Sequences.of([tokens]), last), age_ms

    def pool(self, windows: Sequence[Recording]) -> np.ndarray:
        """The mean state over each window's tokens; zeros for a window without any."""
        sequences = Sequences.of([self.tokenizer.encode(window) for window in windows])
        lengths = sequences.lengths
        means = self.mean_states(sequences, np.cumsum(lengths) - 1, lengths)
        shares = lengths / np.bincount(sequences.recording, lengths)[sequences.recording]
        pooled = np.zeros((len(windows), self.width), np.float32)
        np.add.at(pooled, sequences.recording, means * shares[:, None])
        return pooled

    def _token_states(self, recording: Any) -> np.ndarray:
        tokens = self.tokenizer.encode(recording)
        return self.states(Sequences.of([tokens]), np.arange(len(tokens)))
