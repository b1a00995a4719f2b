"""A token model, live."""

import numpy as np
from numpy.typing import ArrayLike

from gazebench.events.live import Samples
from gazebench.models.embedder import TokenEmbedder
from gazebench.models.forecast import Forecast, check_horizon
from gazebench.models.forecaster import LAGS_MS
from gazebench.models.live import Live
from gazebench.tokenizers import Sequences


class TokenLive(Live):
    def __init__(self, model: TokenEmbedder, interval_ms: float) -> None:
        super().__init__(model.tokenizer.live(interval_ms))
        self.model = model
        self._samples = Samples(*np.empty((3, 0)))
        self._context = np.empty(0)  # the latest tokens of the latest sequence
        self._sequence, self._token_ms = -1, np.nan
        self._state: np.ndarray | None = np.zeros(model.width, np.float32)  # None until someone asks

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        ids = super().push(time_ms, yaw_deg, pitch_deg)
        self._keep_tokens()
        columns = [np.append(*pair) for pair in zip(self._samples, self.tokens.samples.latest, strict=True)]
        first = max(0, np.sum(columns[0] <= columns[0][-1:] - LAGS_MS[-1]) - 1)
        self._samples = Samples(*(column[first:].copy() for column in columns))
        return ids

    def finish(self) -> np.ndarray:
        ids = super().finish()
        self._keep_tokens()
        return ids

    def embed(self) -> np.ndarray:
        if self._state is None:
            length = np.array([len(self._context)])
            self._state = self.model.states(Sequences(self._context, length, np.zeros(1, int)), length - 1)[0]
        return self._state.copy()

    def forecast(self, horizon_ms: float = 200) -> Forecast:
        check_horizon(horizon_ms)
        return self.predict(horizon_ms, anchored=False)

    def predict(self, horizon_ms: float, anchored: bool) -> Forecast:
        now_ms = np.array([self.tokens.samples.now_ms], float)
        return self.model.forecaster.predict(
            self._samples, now_ms, self.embed()[None], now_ms - self._token_ms, horizon_ms, anchored=anchored
        )

    def _keep_tokens(self) -> None:
        new = self.tokens.latest
        if len(new.values):
            values = new.values[new.sequence == new.sequence[-1]]
            if new.sequence[-1] == self._sequence:
                values = np.concatenate([self._context, values])
            self._context, self._state = values[-self.model.context_len :].copy(), None
            self._sequence, self._token_ms = new.sequence[-1], new.time_ms[-1]
