"""What the encoder learns from: pairs of stretches of gaze that lie a few seconds apart."""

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
from gazebench.models.forecast import MAX_HORIZON_MS
from gazebench.models.forecaster import STALE_MS
from gazebench.models.learner import TrainingData
from gazebench.models.trainer_settings import TrainerSettings

APART_MS = (4000, 15_000)  # from start to start: an activity outlasts this, and a glance does not
HORIZONS_MS = (25, MAX_HORIZON_MS + STALE_MS)
QUERIES, HORIZONS = 5, 3  # forecasts from each stretch, and for each query
VALIDATION_PAIRS, VALIDATION_BATCHES = 32, 4
MIN_SAMPLES = 20
PATCHES = 40  # in a stretch
SIMULATED_HOURS = 100


class Recorded:
    """Draws each of a dataset's recordings in proportion to its valid gaze."""

    simulated = False

    def __init__(self, recordings: Sequence[Recording]) -> None:
        usable = [recording for recording in recordings if recording.valid.sum() >= MIN_SAMPLES]
        if not usable:
            raise DataError(
                f"The encoder needs a recording with at least {MIN_SAMPLES} valid samples in each dataset's "
                "training split, and in its validation split."
            )
        self.samples = [Samples.of(recording) for recording in usable]
        self.ends_ms = np.cumsum([recording.valid.sum() * recording.interval_ms for recording in usable])

    def draw(self, rng: np.random.Generator) -> Samples:
        return self.samples[self.ends_ms.searchsorted(rng.uniform(0, self.ends_ms[-1]))]


class Simulated:
    """Simulates each recording when it is first drawn."""

    simulated = True

    def __init__(self, hours: float, key: list[int]) -> None:
        self.size, self.key = max(1, round(hours * 3600 / DURATION_S)), key
        self.made: dict[int, Samples] = {}

    def draw(self, rng: np.random.Generator) -> Samples:
        number = int(rng.integers(self.size))
        if number not in self.made:
            self.made[number] = simulate(np.random.default_rng([*self.key, number]))
        return self.made[number]


Source = Recorded | Simulated


class Pairs:
    """Batches with one row for each pair. `Network.loss` names their parts."""

    def __init__(
        self, sources: Sequence[Source], shares: Sequence[float], rows: int, patches: int, seed: int
    ) -> None:
        self.sources, self.shares, self.rows, self.seed = sources, shares, rows, seed
        self.patch_ms = PATCH_MS * np.arange(patches)

    def draw(self, first_step: int) -> Iterator[Batch]:
        return map(self.batch, count(first_step))

    def batch(self, step: int) -> Batch:
        draws = Draws(np.random.default_rng([self.seed, step]))
        sources = [
            self.sources[index] for index in draws.rng.choice(len(self.sources), self.rows, p=self.shares)
        ]
        stretches = [stretch for source in sources for stretch in self._pair(source.draw(draws.rng), draws)]
        query_ms, horizon_ms, moved_deg = (
            np.array(column) for column in zip(*(self._queries(own, draws) for own in stretches), strict=True)
        )
        patches = inputs.lagged_each(stretches, [self.patch_ms] * len(stretches), inputs.PATCH_LAGS_MS)
        present = inputs.lagged_each(stretches, query_ms, inputs.PRESENT_LAGS_MS)
        parts = [
            inputs.patch_inputs(*patches).swapaxes(0, 1),
            inputs.present_inputs(*present).swapaxes(0, 1),
            inputs.patch_number(query_ms),
            horizon_ms.astype(np.float32),
            np.stack([moved_deg.real, moved_deg.imag], axis=-1, dtype=np.float32),
            np.repeat(np.array([source.simulated for source in sources], np.float32), 2),
        ]
        return tuple(torch.from_numpy(part).unflatten(0, (self.rows, 2)) for part in parts)

    def _pair(self, samples: Samples, draws: Draws) -> list[Samples]:
        rng, length_ms = draws.rng, self.patch_ms[-1] + HORIZONS_MS[1]
        earliest_ms = samples.time_ms[0]
        latest_ms = max(earliest_ms, samples.time_ms[-1] - length_ms)
        first_ms = samples.time_ms[rng.integers(samples.time_ms.searchsorted(latest_ms, "right"))]
        apart_ms = rng.uniform(*APART_MS) * (1 if draws.chance(0.5) else -1)
        if not earliest_ms <= first_ms + apart_ms <= latest_ms:
            apart_ms = -apart_ms
        second_ms = min(max(first_ms + apart_ms, earliest_ms), latest_ms)
        wearer = Wearer.draw(draws)
        return [
            retracked(wearer.stretch(samples, start, length_ms), draws) for start in (first_ms, second_ms)
        ]

    def _queries(self, stretch: Samples, draws: Draws) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Times to forecast from, with horizons and moves. A horizon of 0 means that nothing follows.

        Both ends are samples: between them, interpolation would give the future away and smooth it.
        """
        time_ms, rng = stretch.time_ms, draws.rng
        now = rng.integers(time_ms.searchsorted(self.patch_ms[-1], "right"), size=(QUERIES, 1))
        wanted_ms = HORIZONS_MS[0] * (HORIZONS_MS[1] / HORIZONS_MS[0]) ** rng.random((QUERIES, HORIZONS))
        later = np.maximum(stretch.latest(time_ms[now] + wanted_ms), np.minimum(now + 1, len(time_ms) - 1))
        return (
            time_ms[now[:, 0]],
            time_ms[later] - time_ms[now],
            stretch.gaze_deg[later] - stretch.gaze_deg[now],
        )


def pair_batches(data: TrainingData, simulated_share: float, trainer: TrainerSettings, seed: int) -> Batches:
    recorded = [Recorded(recordings) for recordings in data.train_recordings]
    train: list[Source] = [*recorded, Simulated(SIMULATED_HOURS, [seed, 0])]
    held_out: list[Source] = [*map(Recorded, data.validation_recordings), Simulated(100, [seed, 1])]
    shares = [*((1 - simulated_share) * share for share in data.shares), simulated_share]
    patches, rows = PATCHES, max(2, trainer.batch_size // 2)
    validation = [
        list(map(Pairs([source], [1], VALIDATION_PAIRS, patches, seed).batch, range(VALIDATION_BATCHES)))
        for source in held_out
    ]
    recorded_ms = sum(source.ends_ms[-1] for source in recorded)
    epoch_steps = round(recorded_ms / (2 * rows * patches * PATCH_MS))
    return Batches(Pairs(train, shares, rows, patches, seed).draw, validation, shares, epoch_steps)
