"""A token model, live."""

import numpy as np
from numpy.typing import ArrayLike

from gazebench.events.live_detectors import joined, selected
from gazebench.models.calibration import RECALL_MS
from gazebench.models.embedder import TokenEmbedder
from gazebench.models.live import ForecastingLive, latest_input
from gazebench.tokenizers import Sequences


class TokenLive(ForecastingLive):
    def __init__(self, model: TokenEmbedder, interval_ms: float) -> None:
        self.model, self.tokens = model, model.tokenizer.live(interval_ms)
        super().__init__(model, self.tokens.samples)
        self._kept = self.tokens.latest  # the tokens of the last `RECALL_MS`, and a context before them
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
            sequence = self._kept.sequence
            self._state = self.model.state_after(self._kept.values[sequence.searchsorted(sequence[-1]) :])
        return self._state.copy()

    @property
    def input_times_ms(self) -> tuple[np.ndarray, np.ndarray]:
        return self._kept.time_ms, self._kept.known_at_ms

    def states_at(self, times_ms: np.ndarray) -> np.ndarray:
        last, _ = latest_input(*self.input_times_ms, times_ms)
        lengths = np.unique(self._kept.sequence, return_counts=True)[1]
        return self.model.states(Sequences(self._kept.values, lengths, np.zeros_like(lengths)), last)

    def _keep_tokens(self) -> None:
        new = self.tokens.latest
        if len(new.values):
            kept = joined(self._kept, new)
            first = kept.known_at_ms.searchsorted(self.samples.now_ms - RECALL_MS) - self.model.context_len
            self._kept, self._state = selected(kept, slice(max(0, first), None)), None
