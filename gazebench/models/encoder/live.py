"""The encoder, live."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from gazebench.data.recording import longest_step_ms
from gazebench.events.live import SampleStream
from gazebench.models.calibration import RECALL_MS
from gazebench.models.encoder.inputs import PATCH_LAGS_MS, PATCH_MS, PRESENT_LAGS_MS, Samples, patch_number
from gazebench.models.forecast import STALE_MS
from gazebench.models.live import ForecastingLive

if TYPE_CHECKING:
    from gazebench.models.encoder.model import GazeEncoder


class EncoderLive(ForecastingLive):
    """It reads the samples themselves, so `push` and `finish` give no ids."""

    def __init__(self, model: "GazeEncoder", interval_ms: float) -> None:
        super().__init__(model, SampleStream(interval_ms))
        self.model = model
        self._kept = Samples(np.empty(0), np.empty(0, complex), longest_step_ms(interval_ms))
        reach_ms = PATCH_MS + max(model.context_len * PATCH_MS + PATCH_LAGS_MS[-1], *PRESENT_LAGS_MS)
        self._memory_ms = RECALL_MS + STALE_MS + reach_ms
        self._patch = -1
        self._after_patch: tuple[Tensor, Tensor]
        self._state: np.ndarray | None = np.zeros(model.width, np.float32)  # None until someone asks

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        new, kept = self.samples.push(time_ms, yaw_deg, pitch_deg), self._kept
        if len(new.time_ms):
            times_ms = np.concatenate([kept.time_ms, new.time_ms])
            gaze_deg = np.concatenate([kept.gaze_deg, new.yaw_deg + 1j * new.pitch_deg])
            first = max(0, times_ms.searchsorted(times_ms[-1] - self._memory_ms) - 1)
            self._kept = Samples(times_ms[first:].copy(), gaze_deg[first:].copy(), kept.gap_ms)
            self._state = None
            self.keep_samples()
        return self.finish()

    def finish(self) -> np.ndarray:
        return np.empty(0, np.int64)

    def embed(self) -> np.ndarray:
        if self._state is None:
            latest_ms = self._kept.time_ms[-1:]
            if (patch := patch_number(latest_ms))[0] != self._patch:
                self._patch, self._after_patch = patch[0], self.model.after_patches(self._kept, patch)
            self._state = self.model.present_states(self._kept, latest_ms, *self._after_patch)[0]
        return self._state.copy()

    @property
    def input_ms(self) -> float:
        return self._kept.time_ms[-1] if len(self._kept.time_ms) else np.nan

    def states_at(self, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.model.states_in(self._kept, times_ms)
