"""Fitting a forecaster's two heads on a frozen model's states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import torch

from gazebench.data.recording import SLACK_MS, Recording
from gazebench.data.shift import resample
from gazebench.errors import DataError
from gazebench.models import forecaster, training
from gazebench.models.batches import Batch, Batches
from gazebench.models.devices import seeded
from gazebench.models.forecast import MAX_HORIZON_MS, MEMORY_MS, MIN_HORIZON_MS, STALE_MS
from gazebench.models.forecaster import gaze_at, joined
from gazebench.models.generate import Blinks
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle

SHORTEST_STEP_MS = 16.0  # a faster tracker's gaze is generated at about 60 Hz
LONGEST_MS = MAX_HORIZON_MS + STALE_MS
QUERIES_PER_STEP, MIN_QUERIES = 60, 50
HORIZONS_PER_QUERY, BATCH, MAX_STEPS = 4, 256, 1000
CENTRE_SAMPLES = 1_000_000
STRETCH_MS, MAX_STRETCHES = 20_000.0, 300  # of training gaze, each changed in its own way

StatesAt = Callable[[Recording, np.ndarray], tuple[np.ndarray, np.ndarray]]
Sides = tuple[Sequence[Recording], Sequence[Recording]]  # one source's training and validation gaze


class Examples(NamedTuple):
    """A head's inputs at random samples. Each has one or several later samples as its targets."""

    inputs: np.ndarray
    row: np.ndarray  # of `inputs`, for each target
    target_inputs: np.ndarray
    moved_deg: np.ndarray


def fit_forecaster(states_at: StatesAt, sources: Sequence[Sides], seed: int, max_steps: int) -> Bundle:
    """The arrays and facts to add to a model's.

    Forecasts learn from all sources. Generated gaze imitates the first, as a blend is like no real tracker.
    """
    pooled = [list(chain(*side)) for side in zip(*sources, strict=True)]
    for recordings in sources[0]:
        if sum(len(_query_times_ms(recording)) for recording in recordings) < MIN_QUERIES:
            raise DataError(
                f"A forecaster needs at least {MIN_QUERIES} samples of training gaze, and of validation "
                f"gaze, that are {LONGEST_MS:.0f} ms or more from the end of their recording."
            )
    imitated = sources[0][0]
    interval_ms = float(np.median([recording.interval_ms for recording in imitated]))
    step_ms = float(interval_ms * max(1, np.floor(SHORTEST_STEP_MS / interval_ms + 0.5)))
    every = sum(len(own.valid) for own in imitated) // CENTRE_SAMPLES + 1
    gaze_deg = np.concatenate(
        [np.c_[own.yaw_deg, own.pitch_deg][own.valid][::every].copy() for own in imitated]
    )
    centre_deg = np.median(forecaster.wrapped(gaze_deg), axis=0)
    rng, ahead, next_sample = np.random.default_rng(seed), [], []
    steps = min(max_steps, MAX_STEPS)
    for everyone, first, share in zip(pooled, sources[0], (1, 0.1), strict=True):
        limit = max(round(share * QUERIES_PER_STEP * steps), 10 * MIN_QUERIES)
        ahead.append(_ahead(_queries(states_at, _with_other_trackers(everyone, rng), limit, rng), rng))
        next_sample.append(_next_sample(_queries(states_at, first, limit, rng), step_ms, centre_deg))
    settings = TrainerSettings(max_steps=steps, weight_decay=0.3, patience=None, accelerator="cpu")
    arrays = {
        prefix + name: array
        for prefix, (own, held_out) in ((forecaster.AHEAD, ahead), (forecaster.NEXT_SAMPLE, next_sample))
        for name, array in _fit_head(_stacked(own), _stacked(held_out), settings, seed).items()
    }
    facts = {"step_ms": step_ms, "centre_deg": centre_deg.tolist(), "blinks": list(Blinks.of(imitated))}
    return Bundle(arrays, {"forecaster": facts})


def _with_other_trackers(recordings: Sequence[Recording], rng: np.random.Generator) -> list[Recording]:
    """Stretches of the gaze, most of them changed.

    Otherwise the head takes the habits of one tracker and task for granted, and is too sure on others.
    """
    starts = [(own, ms) for own in recordings for ms in np.arange(0, 1000 * own.duration_s, STRETCH_MS)]
    chosen = (starts[index] for index in rng.permutation(len(starts))[:MAX_STRETCHES])
    stretches = (own.between(start_ms - MEMORY_MS, start_ms + STRETCH_MS) for own, start_ms in chosen)
    return [_changed(own, rng) if rng.random() < 0.8 else own for own in stretches]


def _changed(own: Recording, rng: np.random.Generator) -> Recording:
    """By chance hurried, thinned, mirrored, scaled, noisier, or with jumps that nothing foretells."""
    pace = np.exp(rng.uniform(-0.4, 0.7))
    own = replace(own, time_ms=own.time_ms / pace, interval_ms=own.interval_ms / pace)
    own = resample(own, min(float(rng.choice([10, 20, 30, 30, 1000])), 1000 / own.interval_ms))
    shape = len(own.time_ms), 2
    gain = np.exp(rng.uniform(-0.5, 0.8) + rng.normal(0, 0.2, 2)) * rng.choice([-1, 1], 2)
    noise_deg = rng.choice([0, 0, 0.1, 0.3, 0.8]) * rng.standard_t(2, shape).clip(-40, 40)
    jumps = np.cumsum(rng.random(shape[0]) < rng.choice([0, 0.5, 1, 2]) * own.interval_ms / 1000)
    targets_deg = rng.laplace(0, np.exp(rng.uniform(0.5, 2.5)), (shape[0] + 1, 2))
    yaw_deg, pitch_deg = (np.c_[own.yaw_deg, own.pitch_deg] * gain + noise_deg + targets_deg[jumps]).T
    return replace(own, yaw_deg=yaw_deg, pitch_deg=pitch_deg.clip(-90, 90))


class Queries(NamedTuple):
    """Random samples of one recording."""

    recording: Recording
    now_ms: np.ndarray
    position_deg: np.ndarray
    recent: np.ndarray

    def later(self, wanted_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The time and displacement to the samples about so much later. Interpolation would smooth them."""
        samples, now_ms = self.recording.trace(), self.now_ms[:, None]
        wait_ms = np.maximum(wanted_ms - self.recording.interval_ms / 2, 0) + SLACK_MS
        later_ms = samples.time_ms.take(samples.time_ms.searchsorted(now_ms + wait_ms), mode="clip")
        return later_ms - now_ms, gaze_at(samples, later_ms) - self.position_deg[:, None]


def _query_times_ms(recording: Recording) -> np.ndarray:
    time_ms = recording.time_ms[recording.valid]
    return time_ms[time_ms + LONGEST_MS <= time_ms[-1:]]


def _queries(
    states_at: StatesAt, recordings: Sequence[Recording], limit: int, rng: np.random.Generator
) -> list[Queries]:
    candidates = list(map(_query_times_ms, recordings))
    share, queries = limit / max(1, sum(map(len, candidates))), []
    for recording, time_ms in zip(recordings, candidates, strict=True):
        if len(now_ms := time_ms[rng.random(len(time_ms)) < share]):
            recent = forecaster.recent_inputs(recording.trace(), now_ms, *states_at(recording, now_ms))
            queries.append(Queries(recording, now_ms, *recent))
    return queries


def _ahead(queries: list[Queries], rng: np.random.Generator) -> list[Examples]:
    """A horizon that ends in a gap is left out. Trackers lose the eye in large saccades, so the sample
    after the gap would make those seem commoner than they are.
    """
    parts = []
    for own in queries:
        shape = len(own.now_ms), HORIZONS_PER_QUERY
        wanted_ms = np.exp(rng.uniform(np.log(MIN_HORIZON_MS), np.log(LONGEST_MS), shape))
        horizon_ms, moved_deg = own.later(wanted_ms)
        inputs = joined(own.recent, forecaster.habit_inputs(own.recording.trace(), own.now_ms))
        row, _ = kept = np.nonzero(horizon_ms <= wanted_ms + own.recording.interval_ms)
        parts.append(Examples(inputs, row, forecaster.horizon_inputs(horizon_ms[kept]), moved_deg[kept]))
    return parts


def _next_sample(queries: list[Queries], step_ms: float, centre_deg: np.ndarray) -> list[Examples]:
    """Steps over a gap are left out: they would pass for very large saccades."""
    parts = []
    for own in queries:
        waited_ms, moved_deg = own.later(np.array([step_ms]))
        row = np.flatnonzero(waited_ms[:, 0] <= step_ms + own.recording.gap_ms / 2)
        inputs = forecaster.place_inputs(own.position_deg[row] - centre_deg)
        parts.append(Examples(own.recent, row, inputs, moved_deg[row, 0]))
    return parts


def _stacked(parts: list[Examples]) -> Examples:
    firsts = np.cumsum([0, *(len(part.inputs) for part in parts)])
    parts = [part._replace(row=part.row + first) for part, first in zip(parts, firsts, strict=False)]
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_head(
    train: Examples, validation: Examples, settings: TrainerSettings, seed: int
) -> dict[str, np.ndarray]:
    checked = _batch(validation, np.unique(validation.row, return_index=True)[1])
    batches = Batches(partial(_draw, train, seed), [[checked]], [1.0], len(train.inputs) // BATCH)
    with seeded(seed):
        head = forecaster.Head(checked[0].shape[1])
    return training.train(head, batches, settings, seed, name="forecaster").arrays


def _draw(examples: Examples, seed: int, first_step: int) -> Iterator[Batch]:
    for step in count(first_step):
        yield _batch(examples, np.random.default_rng([seed, step]).integers(len(examples.row), size=BATCH))


def _batch(examples: Examples, targets: np.ndarray) -> tuple[torch.Tensor, ...]:
    inputs = joined(examples.inputs[examples.row[targets]], examples.target_inputs[targets])
    return torch.from_numpy(inputs), torch.from_numpy(examples.moved_deg[targets]).float()
