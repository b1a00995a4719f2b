"""Simulated gaze: people look around or read, and an imperfect tracker samples their eyes."""

import zlib
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gazebench.data.dataset import Generator
from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED, Recording, make_recording

MIN_FIXATION_MS = 80.0
SACCADE_BASE_MS, SACCADE_MS_PER_DEG = 21.0, 2.2  # the main sequence of duration against amplitude
BLINK_MS = (100.0, 300.0)
REST_DEG = np.array([0.0, -18.0])  # head-worn trackers see the eyes rest below straight ahead
REACH_DEG = np.array([50.0, 35.0])  # how far from rest a saccade can land
CYCLE_FIXATIONS = 150  # one stretch of reading and one of looking around
LINES_PER_PAGE = 12


class Person(NamedTuple):
    """Where one person's eyes rest, and their factors on the dataset's settings."""

    rest_deg: np.ndarray
    duration: float
    amplitude: float
    noise: float
    blinks: float


class Scanpath(NamedTuple):
    """Fixation i lasts from knot 2i to knot 2i + 1, and a saccade leads from there to the next knot."""

    knot_ms: np.ndarray
    knot_deg: np.ndarray  # shape (2, knots): yaw, pitch
    reading: np.ndarray  # one per fixation


class Simulator(Generator):
    """The same seed and prefix give the same people and eye movements, whatever the tracker's settings."""

    seed: int = Field(0, ge=0)
    id_prefix: str = "sim"
    participants: int = Field(20, ge=1)
    recordings_per_participant: int = Field(2, ge=1)
    duration_s: float = Field(60, gt=0)
    person_spread: float = Field(0.15, ge=0, le=1)  # standard deviation of the log of each personal factor

    fixation_ms: float = Field(260, gt=MIN_FIXATION_MS)  # medians while looking around
    saccade_deg: float = Field(6, gt=0, le=45)
    drift_deg_s: float = Field(5, ge=0, le=30)

    reading_share: float = Field(0, ge=0, le=1)
    reading_fixation_ms: float = Field(350, gt=MIN_FIXATION_MS)
    reading_saccade_deg: float = Field(3.4, gt=0, le=45)
    regression_share: float = Field(0.1, ge=0, le=0.5)
    line_width_deg: float = Field(26, gt=0, le=90)
    line_spacing_deg: float = Field(1.3, ge=0, le=5)

    rate_hz: float = Field(60, ge=1, le=2000)
    tracker_noise_deg: float = Field(0.05, ge=0, le=10)  # standard deviation on each axis
    jitter_intervals: float = Field(0.02, ge=0, lt=0.5)  # the most that a timestamp is early or late
    blinks_per_min: float = Field(12, ge=0, le=120)

    def generate(self) -> list[Recording]:
        recordings = []
        for number in range(1, self.participants + 1):
            participant = f"{self.id_prefix}{self.seed}-p{number:02}"
            key = [self.seed, zlib.crc32(self.id_prefix.encode()), number]
            person = self._person(np.random.default_rng(key))
            for take in range(1, self.recordings_per_participant + 1):
                rng = np.random.default_rng([*key, take])
                path = self._scanpath(person, rng)
                recordings.append(self._record(path, person, rng, f"{participant}-r{take}", participant))
        return recordings

    def _person(self, rng: np.random.Generator) -> Person:
        rest_deg = REST_DEG + rng.normal(0, 20 * self.person_spread, 2)
        return Person(rest_deg, *rng.lognormal(0, self.person_spread, 4))

    def _scanpath(self, person: Person, rng: np.random.Generator) -> Scanpath:
        count = int(self.duration_s * 1000 / (MIN_FIXATION_MS + SACCADE_BASE_MS)) + 3  # enough for any draw
        reading = (np.arange(count) / CYCLE_FIXATIONS + rng.random()) % 1 < self.reading_share
        start_deg = np.where(reading, self._read(count, person, rng), self._look_around(count, person, rng))

        spare_ms = np.where(reading, self.reading_fixation_ms, self.fixation_ms) - MIN_FIXATION_MS
        spread = np.exp(np.where(reading, 0.45, 0.75) * rng.standard_normal(count))
        fixation_ms = MIN_FIXATION_MS + spare_ms * person.duration * spread

        # The head turns after the eyes, which carries them back towards rest. It hardly moves in reading.
        heading = rng.standard_normal((2, count)) * 0.7 - start_deg / 15
        drift_deg = heading * self.drift_deg_s * np.where(reading, 0.3, 1) * np.tanh(fixation_ms / 1000)
        end_deg = start_deg + drift_deg

        amplitude_deg = np.hypot(*(np.roll(start_deg, -1, axis=1) - end_deg))
        saccade_ms = SACCADE_BASE_MS + SACCADE_MS_PER_DEG * amplitude_deg
        knot_ms = np.append(0, np.column_stack([fixation_ms, saccade_ms]).cumsum()[:-1])
        knot_deg = np.stack([start_deg, end_deg], axis=2).reshape(2, -1) + person.rest_deg[:, None]
        return Scanpath(knot_ms, knot_deg, reading)

    def _look_around(self, count: int, person: Person, rng: np.random.Generator) -> np.ndarray:
        """Landing points from rest, shape (2, count): a walk in calm and busy spells, with glances aside."""
        spell = _fading_sum(rng.normal(0, 0.3, count), 0.9)
        size_deg = self.saccade_deg * person.amplitude * np.exp(spell + rng.normal(0, 0.5, count))
        direction = rng.uniform(0, 2 * np.pi, count)
        step_deg = size_deg * np.stack([np.cos(direction), 0.75 * np.sin(direction)])
        glance = rng.random(count) < 0.2  # the next saccade comes back from it
        walk_deg = np.stack([_fading_sum(axis, 0.75) for axis in step_deg * ~glance])
        reach_deg = REACH_DEG[:, None]
        return reach_deg * np.tanh((walk_deg + 1.5 * step_deg * glance) / reach_deg)

    def _read(self, count: int, person: Person, rng: np.random.Generator) -> np.ndarray:
        """Landing points from rest, shape (2, count): along lines, with regressions and return sweeps."""
        step_deg = self.reading_saccade_deg * person.amplitude * rng.lognormal(0, 0.3, count)
        regression = rng.random(count) < self.regression_share
        line, along_deg = np.divmod(np.cumsum(step_deg * ~regression), self.line_width_deg)
        yaw_deg = along_deg - 0.7 * step_deg * regression - self.line_width_deg / 2
        pitch_deg = (LINES_PER_PAGE / 2 - line % LINES_PER_PAGE) * self.line_spacing_deg
        return np.stack([yaw_deg, pitch_deg + rng.normal(0, 0.15, count)])

    def _record(
        self, path: Scanpath, person: Person, rng: np.random.Generator, id: str, participant: str
    ) -> Recording:
        count = max(1, round(self.duration_s * self.rate_hz))
        jitter = rng.uniform(-self.jitter_intervals, self.jitter_intervals, count)
        time_ms = (np.arange(count) + jitter - jitter[0]) * (1000 / self.rate_hz)

        progress = np.interp(time_ms, path.knot_ms, np.arange(len(path.knot_ms)))
        knot = progress.astype(np.intp)
        phase = progress - knot
        flying = knot & 1 == 1
        phase[flying] = phase[flying] ** 2 * (3 - 2 * phase[flying])  # a saccade starts and ends at rest
        gaze_deg = path.knot_deg.take(knot, axis=1) + phase * np.diff(path.knot_deg).take(knot, axis=1)
        gaze_deg += rng.normal(0, self.tracker_noise_deg * person.noise, (2, count))

        # A sample is a saccade if any of the step to it was, so that a slow tracker's labels miss none.
        label = np.where(flying | (np.diff(knot, prepend=0) > 0), SACCADE, FIXATION)
        valid = ~self._blinking(time_ms, person, rng)
        reading = path.reading[knot >> 1]
        return make_recording(
            time_ms,
            gaze_deg[0],
            gaze_deg[1],
            valid,
            id=id,
            label=np.where(valid, label, UNLABELLED),
            reading=reading,
            activity=np.where(reading, "reading", "looking around"),
            participant=participant,
        )

    def _blinking(self, time_ms: np.ndarray, person: Person, rng: np.random.Generator) -> np.ndarray:
        count = rng.poisson(self.blinks_per_min * person.blinks * self.duration_s / 60)
        start_ms = rng.uniform(0, self.duration_s * 1000, count)
        end_ms = start_ms + rng.uniform(*BLINK_MS, count)
        begun, over = (
            np.bincount(np.searchsorted(time_ms, edge_ms), minlength=len(time_ms) + 1)
            for edge_ms in (start_ms, end_ms)
        )
        return np.cumsum(begun - over)[:-1] > 0


def _fading_sum(values: np.ndarray, keep: float) -> np.ndarray:
    """x[i] = keep * x[i - 1] + values[i], without a loop: terms that have faded to 1% are dropped."""
    return np.convolve(values, keep ** np.arange(np.log(0.01) / np.log(keep)))[: len(values)]
