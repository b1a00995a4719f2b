"""A model on samples as they come. It keeps a fixed amount of the past, and agrees with the offline path."""

from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import ConfigError
from gazebench.events.live import Samples, SampleStream
from gazebench.models.calibration import RECALL_MS, LiveStretch
from gazebench.models.forecast import MEMORY_MS, STALE_MS, Forecast, check_horizon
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
    """Subclass this for an embedder: define `embed`, `input_ms` and `states_at`, and have `push` call
    `keep_samples`.
    """

    def __init__(self, model: Forecasting, samples: SampleStream) -> None:
        self._forecasting, self.samples = model, samples
        self._gaze, self._stretch = np.empty((3, 0)), LiveStretch()

    @property
    def input_ms(self) -> float:
        """The time of the latest input that the state rests on; NaN before the first."""
        raise NotImplementedError

    def states_at(self, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As the model's own, for times up to `RECALL_MS` ago."""
        raise NotImplementedError

    def keep_samples(self) -> None:
        if len((new := self.samples.latest).time_ms):
            gaze = np.concatenate([self._gaze, new], axis=1)
            since_ms = new.time_ms[-1] - RECALL_MS - STALE_MS - MEMORY_MS  # what the oldest check read
            before = gaze[0].searchsorted(since_ms, side="right") - 1
            self._gaze = gaze[:, max(0, before) :]

    def forecast(self, horizon_ms: float = 200) -> Forecast:
        check_horizon(horizon_ms)
        now_ms, gaze = np.array([self.samples.now_ms]), Samples(*self._gaze)
        predict = partial(self._forecasting.forecaster.predict, gaze)
        ahead = predict(lambda _: (self.embed()[None], now_ms - self.input_ms), now_ms, horizon_ms)
        stretch = self._stretch.at(gaze, partial(predict, self.states_at), now_ms, horizon_ms)
        return Forecast(ahead.weights, ahead.means_deg, ahead.scales_deg, stretch)

    def next_sample(self) -> Forecast:
        """What generation draws from."""
        age_ms = np.array([self.samples.now_ms - self.input_ms])
        return self._forecasting.forecaster.next_sample(Samples(*self._gaze), self.embed()[None], age_ms)
