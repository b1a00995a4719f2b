"""The head that forecasts gaze from a model's state and the latest samples, for any horizon."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.data.recording import SLACK_MS, Recording, Trace
from gazebench.errors import DataError
from gazebench.events.live import Samples
from gazebench.models.batches import Batch, Batches
from gazebench.models.devices import load_weights, seeded
from gazebench.models.forecast import MAX_HORIZON_MS, Forecast
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle

LAGS_MS = np.array([0, 17, 33, 50, 67, 100, 133, 200, 300, 450, 700, 1000, 1500, 2000.0])
STALE_MS = 500.0  # gaze that has been lost for longer gets no forecast
SHORTEST_STEP_MS = 16.0  # a faster tracker's gaze is generated at about 60 Hz
COMPONENTS, HIDDEN = 10, 128
MIN_SCALE_DEG = 0.005
TRAIN_QUERIES, VALIDATION_QUERIES, MIN_QUERIES = 30_000, 3000, 50
HORIZONS_PER_QUERY, BATCH, MAX_STEPS = 8, 256, 1000
ROWS_AT_ONCE = 8192
PREFIX = "forecaster."  # of its arrays in a model's bundle

Gaze = Trace | Samples  # valid samples: a forecast reads those of the last `LAGS_MS[-1]`, and the one before
StatesAt = Callable[[Recording, np.ndarray], tuple[np.ndarray, np.ndarray]]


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


class Forecaster:
    """Opens what `fit_forecaster` saved."""

    def __init__(self, saved: Bundle) -> None:
        arrays = {name.removeprefix(PREFIX): saved.arrays[name] for name in saved.arrays if PREFIX in name}
        with seeded(0):
            self.head = Head(arrays["layers.0.weight"].shape[1])
        load_weights(self.head, arrays)
        self.step_ms: float = saved.facts["forecaster"]["step_ms"]
        self.centre_deg: list[float] = saved.facts["forecaster"]["centre_deg"]

    def predict(
        self,
        samples: Gaze,
        times_ms: np.ndarray,
        states: np.ndarray,
        age_ms: np.ndarray,
        horizon_ms: float,
        *,
        anchored: bool = False,
    ) -> Forecast:
        """`anchored` tells the head where gaze is, which holds only for a tracker that it has learnt from."""
        latest = np.searchsorted(samples.time_ms, times_ms, side="right") - 1
        latest_ms = np.append(samples.time_ms, np.nan)[latest]
        known = np.flatnonzero(times_ms - latest_ms <= STALE_MS)
        weights = np.full((len(times_ms), COMPONENTS), np.nan)
        means, scales = np.full((2, *weights.shape, 2), np.nan)
        for first in range(0, len(known), ROWS_AT_ONCE):
            rows = known[first : first + ROWS_AT_ONCE]
            position = _gaze_at(samples, latest_ms[rows])
            inputs = _inputs(
                _context(samples, latest_ms[rows], states[rows], age_ms[rows]),
                times_ms[rows] + horizon_ms - latest_ms[rows],
                position - self.centre_deg,
                np.full(len(rows), anchored),
            )
            with torch.inference_mode():
                log_weights, moved, scales[rows] = (part.numpy() for part in self.head(inputs))
            weights[rows], means[rows] = np.exp(log_weights), position[:, None] + moved
        return Forecast(weights, means, scales)


def fit_forecaster(
    states_at: StatesAt,
    train: Sequence[Recording],
    validation: Sequence[Recording],
    seed: int,
    max_steps: int,
) -> Bundle:
    """The arrays and facts to add to a model's."""
    from gazebench.models import training

    interval_ms = float(np.median([recording.interval_ms for recording in train]))
    step_ms = interval_ms * max(1, np.floor(SHORTEST_STEP_MS / interval_ms + 0.5))
    rng = np.random.default_rng(seed)
    queries = _queries(states_at, train, TRAIN_QUERIES, step_ms, rng)
    held_out = _queries(states_at, validation, VALIDATION_QUERIES, step_ms, rng)
    centre_deg = np.median(_wrapped(queries.position_deg), axis=0)
    checked = _batch(held_out, centre_deg, rng, np.tile(np.arange(len(held_out.context)), 2))
    batches = Batches(
        partial(_draw, queries, centre_deg, seed), [[checked]], [1.0], len(queries.context) // BATCH
    )
    with seeded(seed):
        head = Head(checked[0].shape[1])
    settings = TrainerSettings(max_steps=min(max_steps, MAX_STEPS), weight_decay=0.3, accelerator="cpu")
    weights = training.train(head, batches, settings, seed).arrays
    facts = {"forecaster": {"step_ms": float(step_ms), "centre_deg": centre_deg.tolist()}}
    return Bundle({PREFIX + name: array for name, array in weights.items()}, facts)


class _Queries(NamedTuple):
    """Random samples, each with several later samples as its targets."""

    context: np.ndarray
    position_deg: np.ndarray
    horizon_ms: np.ndarray  # (n, HORIZONS_PER_QUERY)
    moved_deg: np.ndarray  # (n, HORIZONS_PER_QUERY, 2)


def _queries(
    states_at: StatesAt, recordings: Sequence[Recording], limit: int, step_ms: float, rng: np.random.Generator
) -> _Queries:
    share = limit / max(1, sum(int(recording.valid.sum()) for recording in recordings))
    longest_ms = max(step_ms, MAX_HORIZON_MS + STALE_MS)
    parts = []
    for recording in recordings:
        samples = recording.trace()
        time_ms = samples.time_ms
        now_ms = time_ms[(rng.random(len(time_ms)) < share) & (time_ms + longest_ms <= time_ms[-1:])]
        if not len(now_ms):
            continue
        wanted_ms = step_ms * (longest_ms / step_ms) ** rng.random((len(now_ms), HORIZONS_PER_QUERY))
        wanted_ms[:, :2] = step_ms  # generation rests on these
        # Targets are real samples: interpolation would make gaze look smoother than it is.
        later = np.searchsorted(time_ms, now_ms[:, None] + wanted_ms - recording.interval_ms / 2 + SLACK_MS)
        later_ms, position = time_ms[np.minimum(later, len(time_ms) - 1)], _gaze_at(samples, now_ms)
        context = _context(samples, now_ms, *states_at(recording, now_ms))
        parts.append(
            (context, position, later_ms - now_ms[:, None], _gaze_at(samples, later_ms) - position[:, None])
        )
    if sum(len(part[0]) for part in parts) < MIN_QUERIES:
        raise DataError(
            f"A forecaster needs at least {MIN_QUERIES} samples of training gaze, and of validation gaze, "
            f"that are {longest_ms:.0f} ms or more from the end of their recording."
        )
    return _Queries(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _draw(queries: _Queries, centre_deg: np.ndarray, seed: int, first_step: int) -> Iterator[Batch]:
    for step in count(first_step):
        rng = np.random.default_rng([seed, step])
        yield _batch(queries, centre_deg, rng, rng.integers(len(queries.context), size=BATCH))


def _batch(
    queries: _Queries, centre_deg: np.ndarray, rng: np.random.Generator, rows: np.ndarray
) -> tuple[Tensor, Tensor]:
    target = rows, rng.integers(HORIZONS_PER_QUERY, size=len(rows))
    anchored = rng.random(len(rows)) < 0.5
    offset_deg = queries.position_deg[rows] - centre_deg
    inputs = _inputs(queries.context[rows], queries.horizon_ms[target], offset_deg, anchored)
    return inputs, torch.tensor(queries.moved_deg[target], dtype=torch.float32)


def _context(samples: Gaze, latest_ms: np.ndarray, states: np.ndarray, age_ms: np.ndarray) -> np.ndarray:
    """The state and its age, and the path up to the latest sample, compressed to numbers near 1."""
    path = _gaze_at(samples, latest_ms[:, None] - LAGS_MS)
    steps, offsets = -np.diff(path, axis=1), path[:, :1] - path[:, 1:]
    columns = [
        states / 4,
        np.log1p(np.nan_to_num(age_ms).clip(0, 5000) / 30) / 2,
        np.arcsinh(steps / 0.2) / 2,
        np.log(np.linalg.norm(steps, axis=-1) + 0.03) / 2,
        np.arcsinh(offsets / 4),
    ]
    return np.hstack([column.reshape(len(path), -1) for column in columns], dtype=np.float32)


def _inputs(
    context: np.ndarray, horizon_ms: np.ndarray, offset_deg: np.ndarray, anchored: np.ndarray
) -> Tensor:
    offset = np.where(anchored[:, None], _wrapped(offset_deg) / 10, 0)
    columns = [
        context,
        np.log(np.maximum(horizon_ms, 1) / 150),
        np.exp(-horizon_ms / 50) * 4,
        offset,
        anchored,
    ]
    return torch.tensor(np.column_stack(columns), dtype=torch.float32)


def _gaze_at(samples: Gaze, times_ms: np.ndarray) -> np.ndarray:
    angles = samples.yaw_deg, samples.pitch_deg
    return np.stack([np.interp(times_ms, samples.time_ms, angle) for angle in angles], axis=-1)


def _wrapped(angles_deg: np.ndarray) -> np.ndarray:
    return (angles_deg + 180) % 360 - 180
