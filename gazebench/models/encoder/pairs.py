"""What the encoder learns from: stretches of recorded and of simulated gaze, in pairs."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch

from gazebench.data.recording import Recording
from gazebench.errors import DataError
from gazebench.models.batches import Batch, Batches
from gazebench.models.encoder import inputs
from gazebench.models.encoder.behaviours import DURATION_S, Draws, simulate
from gazebench.models.encoder.inputs import PATCH_MS, Samples
from gazebench.models.encoder.trackers import Wearer, retracked
from gazebench.models.forecast import MAX_HORIZON_MS, STALE_MS
from gazebench.models.learner import TrainingData
from gazebench.models.trainer_settings import TrainerSettings

PATCHES = 40  # in a stretch
HORIZONS_MS = (25, MAX_HORIZON_MS + STALE_MS)
STRETCH_MS = (PATCHES - 1) * PATCH_MS + HORIZONS_MS[1]  # with what is forecast from its end
APART_MS = (4000, 15_000)  # from start to start: a habit outlasts this, and a glance does not
QUERIES, HORIZONS = 5, 3  # forecasts from each stretch, and for each query
SIMULATED_RECORDINGS = 6000  # 50 hours
VALIDATION_PAIRS, VALIDATION_BATCHES = 32, 4


class Recorded:
    """Draws from all of a dataset's valid gaze alike. The two stretches of a pair are unrelated."""

    simulated = False

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings
        starts = [
            np.flatnonzero(recording.valid)[:: math.ceil(1000 / recording.interval_ms)]
            if recording.interval_ms
            else np.empty(0, int)
            for recording in recordings
        ]
        self.starts = [(index, row) for index, rows in enumerate(starts) for row in rows.tolist()]
        if not self.starts:
            raise DataError("The encoder needs valid gaze in each dataset's training and validation split.")

    def pair(self, draws: Draws) -> list[Samples]:
        stretches = []
        for start in draws.rng.integers(len(self.starts), size=2):
            index, row = self.starts[start]
            recording = self.recordings[index]
            start_ms = recording.time_ms[row]
            rows = slice(row, recording.time_ms.searchsorted(start_ms + 2 * STRETCH_MS))
            stretches.append(Wearer.draw(draws).stretch(Samples.of(recording, rows), start_ms, STRETCH_MS))
        return stretches


class Simulated:
    """The two stretches of a pair show one behaviour. Each is simulated when it is first drawn."""

    simulated = True

    def __init__(self, key: list[int]) -> None:
        self.key = key
        self.made: dict[int, Samples] = {}

    def pair(self, draws: Draws) -> list[Samples]:
        number = int(draws.rng.integers(SIMULATED_RECORDINGS))
        if number not in self.made:
            self.made[number] = simulate(np.random.default_rng([*self.key, number]))
        apart_ms = draws.rng.uniform(*APART_MS)
        first_ms = draws.rng.uniform(0, 1000 * DURATION_S - STRETCH_MS - apart_ms)
        wearer = Wearer.draw(draws)
        return [wearer.stretch(self.made[number], ms, STRETCH_MS) for ms in (first_ms, first_ms + apart_ms)]


Source = Recorded | Simulated


class Pairs:
    """Batches with one row for each pair. `Network.loss` names their parts."""

    def __init__(self, sources: Sequence[Source], shares: Sequence[float], rows: int, seed: int) -> None:
        self.sources, self.shares, self.rows, self.seed = sources, shares, rows, seed

    def draw(self, first_step: int) -> Iterator[Batch]:
        return map(self.batch, count(first_step))

    def batch(self, step: int) -> Batch:
        draws = Draws(np.random.default_rng([self.seed, step]))
        sources = [
            self.sources[index] for index in draws.rng.choice(len(self.sources), self.rows, p=self.shares)
        ]
        stretches = [retracked(stretch, draws) for source in sources for stretch in source.pair(draws)]
        query_ms, horizon_ms, moved_deg = (
            np.array(column) for column in zip(*(_queries(own, draws) for own in stretches), strict=True)
        )
        present = inputs.lagged_each(stretches, query_ms, inputs.PRESENT_LAGS_MS)
        parts = [
            inputs.patches(stretches, 0, PATCHES).swapaxes(0, 1),
            inputs.present_inputs(*present).swapaxes(0, 1),
            inputs.patch_number(query_ms),
            horizon_ms.astype(np.float32),
            np.stack([moved_deg.real, moved_deg.imag], axis=-1, dtype=np.float32),
            np.repeat([source.simulated for source in sources], 2),
        ]
        return tuple(torch.from_numpy(part).unflatten(0, (self.rows, 2)) for part in parts)


def pair_batches(data: TrainingData, simulated_share: float, trainer: TrainerSettings, seed: int) -> Batches:
    recorded = [Recorded(recordings) for recordings in data.train_recordings]
    train: list[Source] = [*recorded, Simulated([seed, 0])]
    held_out: list[Source] = [*map(Recorded, data.validation_recordings), Simulated([seed, 1])]
    shares = [*((1 - simulated_share) * share for share in data.shares), simulated_share]
    rows = max(2, trainer.batch_size // 2)
    validation = [
        list(map(Pairs([source], [1], VALIDATION_PAIRS, seed).batch, range(VALIDATION_BATCHES)))
        for source in held_out
    ]
    recorded_s = sum(len(source.starts) for source in recorded)
    epoch_steps = round(1000 * recorded_s / (2 * rows * PATCHES * PATCH_MS))
    return Batches(Pairs(train, shares, rows, seed).draw, validation, shares, epoch_steps)


def _queries(stretch: Samples, draws: Draws) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times to forecast from, with horizons and moves. A horizon of 0 means that nothing follows.

    Both ends are samples: between them, interpolation would give the future away and smooth it.
    """
    time_ms, rng = stretch.time_ms, draws.rng
    now = rng.integers(time_ms.searchsorted((PATCHES - 1) * PATCH_MS, "right"), size=(QUERIES, 1))
    wanted_ms = HORIZONS_MS[0] * (HORIZONS_MS[1] / HORIZONS_MS[0]) ** rng.random((QUERIES, HORIZONS))
    later = np.maximum(stretch.latest(time_ms[now] + wanted_ms), np.minimum(now + 1, len(time_ms) - 1))
    return time_ms[now[:, 0]], time_ms[later] - time_ms[now], stretch.gaze_deg[later] - stretch.gaze_deg[now]
