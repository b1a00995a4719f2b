"""The encoder, live."""

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from gazebench.data.recording import longest_step_ms
from gazebench.events.live import SampleStream
from gazebench.models.encoder.inputs import PATCH_LAGS_MS, PATCH_MS, PRESENT_LAGS_MS, Samples, patch_number
from gazebench.models.live import ForecastingLive
lazy from gazebench.models.encoder.model import GazeEncoder


class EncoderLive(ForecastingLive):
    """It reads the samples themselves, so `push` and `finish` give no ids."""

    def __init__(self, model: GazeEncoder, interval_ms: float) -> None:
        super().__init__(model, SampleStream(interval_ms))
        self.model = model
        self._gap_ms = longest_step_ms(interval_ms)
        self._reach_ms = PATCH_MS + max(model.context_len * PATCH_MS + PATCH_LAGS_MS[-1], *PRESENT_LAGS_MS)
        self.memory_ms = max(self.memory_ms, self._reach_ms)
        self._patch = -1
        self._after_patch: tuple[Tensor, Tensor]
        self._state: np.ndarray | None = np.zeros(model.width, np.float32)  # None until someone asks

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        if len(self.samples.push(time_ms, yaw_deg, pitch_deg).time_ms):
            self._state = None
            self.keep_samples()
        return self.finish()

    def finish(self) -> np.ndarray:
        return np.empty(0, np.int64)

    def embed(self) -> np.ndarray:
        if self._state is None:
            latest_ms = self.gaze.time_ms[-1:]
            recent = self._since(latest_ms[0] - self._reach_ms)
            if (patch := patch_number(latest_ms))[0] != self._patch:
                self._patch, self._after_patch = patch[0], self.model.after_patches(recent, patch)
            self._state = self.model.present_states(recent, latest_ms, *self._after_patch)[0]
        return self._state.copy()

    @property
    def input_times_ms(self) -> tuple[np.ndarray, np.ndarray]:
        time_ms = self.gaze.time_ms
        return time_ms, time_ms

    def states_at(self, times_ms: np.ndarray) -> np.ndarray:
        return self.model.states_in(self._since(-np.inf), times_ms)[0]

    def _since(self, start_ms: float) -> Samples:
        """With the sample before, to interpolate from."""
        time_ms, yaw_deg, pitch_deg = self.gaze
        rows = slice(max(0, time_ms.searchsorted(start_ms) - 1), None)
        return Samples(time_ms[rows], yaw_deg[rows] + 1j * pitch_deg[rows], self._gap_ms)
