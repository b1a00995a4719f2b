"""A token model, live."""

import numpy as np
from numpy.typing import ArrayLike

from gazebench.models.embedder import TokenEmbedder
from gazebench.models.live import ForecastingLive


class TokenLive(ForecastingLive):
    def __init__(self, model: TokenEmbedder, interval_ms: float) -> None:
        self.model, self.tokens = model, model.tokenizer.live(interval_ms)
        super().__init__(model, self.tokens.samples)
        self._context = np.empty(0)  # the latest tokens of the latest sequence
        self._sequence, self._token_ms = -1, np.nan
        self._state: np.ndarray | None = np.zeros(model.width, np.float32)  # None until someone asks

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        ids = super().push(time_ms, yaw_deg, pitch_deg)
        self._keep_tokens()
        self.keep_samples()
        return ids

    def finish(self) -> np.ndarray:
        ids = super().finish()
        self._keep_tokens()
        return ids

    def embed(self) -> np.ndarray:
        if self._state is None:
            self._state = self.model.state_after(self._context)
        return self._state.copy()

    @property
    def input_ms(self) -> float:
        return self._token_ms

    def _keep_tokens(self) -> None:
        new = self.tokens.latest
        if len(new.values):
            values = new.values[new.sequence == new.sequence[-1]]
            if new.sequence[-1] == self._sequence:
                values = np.concatenate([self._context, values])
            self._context, self._state = values[-self.model.context_len :].copy(), None
            self._sequence, self._token_ms = int(new.sequence[-1]), float(new.time_ms[-1])
