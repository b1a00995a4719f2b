"""A model on samples as they come. It keeps a fixed amount of the past, and agrees with the offline path."""

from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import ConfigError
from gazebench.events.live import Samples, SampleStream
from gazebench.models.calibration import RECALL_MS, LiveCalibration
from gazebench.models.forecast import MAX_HORIZON_MS, MEMORY_MS, STALE_MS, Forecast, check_horizon
from gazebench.tokenizers.live import LiveTokenizer


class Live:
    """Gives tokens. The subclass of a model that has states also embeds and forecasts."""

    def __init__(self, tokens: LiveTokenizer) -> None:
        self.tokens, self.samples = tokens, tokens.samples

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        """Take one sample or several, and return the ids that became known. NaN is a lost sample."""
        return self.tokens.push(time_ms, yaw_deg, pitch_deg)

    def finish(self) -> np.ndarray:
        """The ids that were still waiting for more samples, when no more will come."""
        return self.tokens.finish()

    def embed(self) -> np.ndarray:
        """The state at the time of the latest sample, shape (width,)."""
        raise ConfigError("This model has no states. Train one with model=transformer.")

    def forecast(self, horizon_ms: float = 200) -> Forecast:
        """Where gaze will be `horizon_ms` after the latest sample, as a forecast of one row."""
        raise ConfigError("This model has no states to forecast from. Train one with model=transformer.")


class Forecasting(Protocol):
    @property
    def forecaster(self) -> Any: ...


class ForecastingLive(Live):
    """Subclass this for an embedder: define `embed`, `input_times_ms` and `states_at`, and have `push` call
    `keep_samples`.
    """

    memory_ms = MEMORY_MS  # how far back a forecast, or the state that it uses, reads the samples

    def __init__(self, model: Forecasting, samples: SampleStream) -> None:
        self._forecasting, self.samples = model, samples
        self._gaze, self._calibrated = np.empty((3, 0)), LiveCalibration()
        self._used: dict[float, np.ndarray] = {}  # the states of recent forecasts, by when each became known

    @property
    def gaze(self) -> Samples:
        """The valid samples that a forecast and its checks may still read."""
        return Samples(*self._gaze)

    @property
    def input_times_ms(self) -> tuple[np.ndarray, np.ndarray]:
        """The time of each input of the last `RECALL_MS`, and when it became known."""
        raise NotImplementedError

    def states_at(self, times_ms: np.ndarray) -> np.ndarray:
        """The states at times up to `RECALL_MS` ago."""
        raise NotImplementedError

    def keep_samples(self) -> None:
        if len((new := self.samples.latest).time_ms):
            gaze = np.concatenate([self._gaze, new], axis=1)
            since_ms = new.time_ms[-1] - RECALL_MS - STALE_MS - self.memory_ms  # what the oldest check read
            before = gaze[0].searchsorted(since_ms, side="right") - 1
            self._gaze = gaze[:, max(0, before) :]

    def forecast(self, horizon_ms: float = 200) -> Forecast:
        check_horizon(horizon_ms)
        gaze = self.gaze
        predict = partial(self._forecasting.forecaster.predict, gaze, self._states_and_ages)
        return self._calibrated(gaze, predict, np.array([self.samples.now_ms]), float(horizon_ms))

    def next_sample(self) -> Forecast:
        """What generation draws from."""
        age_ms = latest_input(*self.input_times_ms, np.array([self.samples.now_ms]))[1]
        return self._forecasting.forecaster.next_sample(self.gaze, self.embed()[None], age_ms)

    def _states_and_ages(self, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A check mostly needs a state that a forecast has used, so those are kept until it is due."""
        input_ms, known_at_ms = self.input_times_ms
        last, age_ms = latest_input(input_ms, known_at_ms, times_ms)
        used, present = self._used, self.embed()
        if len(known_at_ms):
            used[known_at_ms[-1]] = present
            while (first_ms := next(iter(used))) < known_at_ms[-1] - 2 * MAX_HORIZON_MS:
                del used[first_ms]
        states = [used.get(known_at_ms[row]) if row >= 0 else np.zeros_like(present) for row in last.tolist()]
        if missing := [row for row, state in enumerate(states) if state is None]:
            for row, state in zip(missing, self.states_at(times_ms[missing]), strict=True):
                states[row] = state
        return np.array(states), age_ms


def latest_input(
    input_ms: np.ndarray, known_at_ms: np.ndarray, times_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The last of a model's inputs that is known at each time, and its age in ms; or -1 and NaN.

    A token's age runs from its event, so it includes the wait until the token was known.
    """
    last = known_at_ms.searchsorted(times_ms, side="right") - 1
    return last, times_ms - np.concatenate([input_ms, [np.nan]])[last]
