"""The heads that forecast and generate gaze from a model's state and the latest samples."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.data.recording import Trace
from gazebench.events.live import Samples
from gazebench.models.devices import load_weights, seeded
from gazebench.models.forecast import MEMORY_MS, STALE_MS, Forecast
from gazebench.models.generate import Blinks
from gazebench.store.bundle import Bundle

LAGS_MS = np.array([0, 17, 33, 50, 67, 100, 133, 200, 300, 450, 700, 1000, 1500, 2000.0])
HABIT_LAGS_MS = np.linspace(0, MEMORY_MS, 101)  # how far gaze has moved lately sets how wide regions are
COMPONENTS, HIDDEN = 10, 128
MIN_SCALE_DEG = 0.005
ROWS_AT_ONCE = 4096
AHEAD, NEXT_SAMPLE = "forecaster.", "generator."  # the prefixes of each head's arrays in a model's bundle

Gaze = Trace | Samples  # valid samples: a forecast reads those of the last `MEMORY_MS`, and the one before
States = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # the state at each time, and its age in ms


class Head(nn.Module):
    """A mixture over the displacement from the latest sample."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        out = nn.Linear(HIDDEN, 5 * COMPONENTS)
        nn.init.zeros_(out.weight)
        nn.init.normal_(out.bias, std=0.2)
        self.layers = nn.Sequential(
            nn.Linear(inputs, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU(), out
        )
        self.unit_deg: Tensor  # of each component, from tracker noise to a large saccade
        self.register_buffer("unit_deg", torch.logspace(-1.2, 0.9, COMPONENTS)[:, None])

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log weights, means and scales."""
        out = self.layers(inputs).unflatten(1, (COMPONENTS, 5))
        scales = self.unit_deg * out[..., 3:].clamp(max=5).exp() + MIN_SCALE_DEG
        return out[..., 0].log_softmax(1), 2 * self.unit_deg * out[..., 1:3], scales

    def loss(self, batch: tuple[Tensor, Tensor]) -> tuple[Tensor, int]:
        inputs, moved = batch
        log_weights, means, scales = self(inputs)
        z = (moved[:, None] - means) / scales
        log_density = (-z - 2 * F.softplus(-z) - scales.log()).sum(2)
        return -(log_weights + log_density).logsumexp(1).sum(), len(moved)

    def hidden_matrices(self) -> list[Tensor]:
        return [self.layers[2].get_parameter("weight")]

    @torch.inference_mode()
    def around(self, position_deg: np.ndarray, inputs: np.ndarray) -> Forecast:
        log_weights, moved, scales = (part.numpy() for part in self.forward(torch.from_numpy(inputs)))
        return Forecast(
            np.exp(log_weights).astype(float), position_deg[:, None] + moved, scales.astype(float)
        )


class Forecaster:
    """Opens what `fit_forecaster` saved.

    One head forecasts any horizon on any tracker. The other draws the next sample of the tracker that it has
    learnt from, and so may know where gaze is and where it rests.
    """

    def __init__(self, saved: Bundle) -> None:
        self._ahead, self._next_sample = (_open_head(saved, prefix) for prefix in (AHEAD, NEXT_SAMPLE))
        self.step_ms: float = saved.facts["forecaster"]["step_ms"]
        self.centre_deg: list[float] = saved.facts["forecaster"]["centre_deg"]
        self.blinks = Blinks(*saved.facts["forecaster"]["blinks"])

    def predict(
        self, samples: Gaze, states_at: States, times_ms: np.ndarray, horizon_ms: float | np.ndarray
    ) -> Forecast:
        """As the head has it, before it is calibrated."""
        (states, age_ms), target_ms = states_at(times_ms), times_ms + horizon_ms
        latest = samples.time_ms.searchsorted(times_ms, side="right") - 1
        known = np.flatnonzero(latest >= 0)
        known = known[times_ms[known] - samples.time_ms[latest[known]] <= STALE_MS]

        def of(rows: np.ndarray | slice) -> Forecast:
            latest_ms = samples.time_ms[latest[rows]]
            position_deg, recent = recent_inputs(samples, latest_ms, states[rows], age_ms[rows])
            ahead = horizon_inputs(target_ms[rows] - latest_ms)
            return self._ahead.around(position_deg, joined(recent, habit_inputs(samples, latest_ms), ahead))

        if 0 < len(known) == len(times_ms) <= ROWS_AT_ONCE:  # as in live use
            return of(slice(None))
        weights = np.full((len(times_ms), COMPONENTS), np.nan)
        means, scales = np.full((2, *weights.shape, 2), np.nan)
        for first in range(0, len(known), ROWS_AT_ONCE):
            part = of(rows := known[first : first + ROWS_AT_ONCE])
            weights[rows], means[rows], scales[rows] = part.weights, part.means_deg, part.scales_deg
        return Forecast(weights, means, scales)

    def next_sample(self, samples: Gaze, state: np.ndarray, age_ms: np.ndarray) -> Forecast:
        """The sample `step_ms` after the last."""
        position_deg, recent = recent_inputs(samples, samples.time_ms[-1:], state, age_ms)
        place = place_inputs(position_deg - self.centre_deg)
        return self._next_sample.around(position_deg, joined(recent, place))


def _open_head(saved: Bundle, prefix: str) -> Head:
    arrays = {name.removeprefix(prefix): saved.arrays[name] for name in saved.arrays if prefix in name}
    with seeded(0):
        head = Head(arrays["layers.0.weight"].shape[1])
    load_weights(head, arrays)
    return head


# The inputs below are compressed to numbers near 1.


def recent_inputs(
    samples: Gaze, latest_ms: np.ndarray, states: np.ndarray, age_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The latest sample's position; and as inputs the state, its age and the path up to that sample."""
    path = gaze_at(samples, latest_ms[:, None] - LAGS_MS)
    steps, offsets = path[:, :-1] - path[:, 1:], path[:, :1] - path[:, 1:]
    return path[:, 0], joined(
        states / 4,
        np.log1p(np.minimum(np.fmax(age_ms, 0), 5000) / 30) / 2,
        np.arcsinh(steps / 0.2) / 2,
        np.log(np.hypot(steps[..., 0], steps[..., 1]) + 0.03) / 2,
        np.arcsinh(offsets / 4),
    )


def habit_inputs(samples: Gaze, latest_ms: np.ndarray) -> np.ndarray:
    """Of the last `MEMORY_MS`: gaze against its mean, the mean sizes of its steps, and how much is known."""
    times_ms = latest_ms[:, None] - HABIT_LAGS_MS
    path, known = gaze_at(samples, times_ms), times_ms[:, None, 1:] >= samples.time_ms[0]
    count = known.sum(axis=2, keepdims=True)
    mean = known / np.maximum(count, 1)  # as a matrix, over the known lags
    sizes = np.abs(path[:, :-1] - path[:, 1:])
    return joined(
        np.arcsinh(mean @ (path[:, :1] - path[:, 1:]) / 4),
        np.log(mean @ sizes**2 + 0.1) / 2,
        np.log(mean @ sizes + 0.1),
        mean @ np.log(sizes + 0.03),
        count / len(HABIT_LAGS_MS),
    )


def horizon_inputs(horizon_ms: np.ndarray) -> np.ndarray:
    return joined(np.log(np.maximum(horizon_ms, 1) / 150), np.exp(-horizon_ms / 50) * 4)


def place_inputs(from_centre_deg: np.ndarray) -> np.ndarray:
    return wrapped(from_centre_deg) / 10


def joined(*columns: np.ndarray) -> np.ndarray:
    flat = [column.reshape(len(column), math.prod(column.shape[1:])) for column in columns]
    return np.concatenate(flat, axis=1, dtype=np.float32)


def gaze_at(samples: Gaze, times_ms: np.ndarray) -> np.ndarray:
    """Yaw and pitch along a last axis."""
    gaze_deg = np.empty((*times_ms.shape, 2))
    gaze_deg[..., 0] = np.interp(times_ms, samples.time_ms, samples.yaw_deg)
    gaze_deg[..., 1] = np.interp(times_ms, samples.time_ms, samples.pitch_deg)
    return gaze_deg


def wrapped(angles_deg: np.ndarray) -> np.ndarray:
    return (angles_deg + 180) % 360 - 180
