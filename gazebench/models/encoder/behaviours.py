"""Simulated gaze of endless kinds of behaviour, since recorded corpora hold only a few activities.

Each recording draws its own habits: how long the eyes rest, where they go next, and what the head does. To
tell which stretches belong together, the encoder has to learn to measure all of these.
"""

import numpy as np
from scipy.signal import lfilter

from gazebench.data.recording import MIN_GAP_MS
from gazebench.data.simulator import MIN_FIXATION_MS, SACCADE_BASE_MS, SACCADE_MS_PER_DEG
from gazebench.models.encoder.inputs import REST_DEG, Samples

RATE_HZ, DURATION_S = 30, 30
TIME_MS = np.arange(RATE_HZ * DURATION_S) * 1000 / RATE_HZ
FIXATIONS = int(DURATION_S * 1000 / (MIN_FIXATION_MS + SACCADE_BASE_MS)) + 2  # enough for any draw
WANDER, GO_BACK, VISIT, READ = range(4)  # what a saccade can do
READING_SHARE = 0.25
GLANCE_SACCADE_MS = 60


class Draws:
    """The kinds of random number that habits and trackers are drawn from."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def size(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return low * (high / low) ** self.rng.random()

    def sometimes(self, probability: float, value: float) -> float:
        return value if self.chance(probability) else 0.0

    def points(self, count: int) -> np.ndarray:
        """Standard normal in yaw and in pitch."""
        return self.rng.standard_normal(2 * count).view(complex)

    def blinks(self, time_ms: np.ndarray, count: int) -> np.ndarray:
        """Which samples fall in one of `count` losses. The first never does."""
        start_ms = self.rng.uniform(time_ms[0], time_ms[-1], (count, 1))
        end_ms = start_ms + self.rng.uniform(80, 400, (count, 1))
        return ((time_ms > start_ms) & (time_ms < end_ms)).sum(axis=0) > 0


def simulate(rng: np.random.Generator) -> Samples:
    """Half a minute of one new behaviour."""
    draws = Draws(rng)
    reading = draws.chance(READING_SHARE)
    liveliness = draws.size(0.15, 1) if reading else 1.0
    targets_deg = _targets(draws, reading)
    saccade_ms = SACCADE_BASE_MS + SACCADE_MS_PER_DEG * np.abs(np.diff(targets_deg, append=0))
    # Fixation i lasts from knot 2i to knot 2i + 1.
    knot_ms = np.append(0, np.column_stack([_fixation_ms(draws, reading), saccade_ms]).cumsum()[:-1])
    knots = np.arange(len(knot_ms))
    progress = np.interp(TIME_MS, knot_ms, knots)
    in_world = np.interp(progress, knots, targets_deg.repeat(2))
    gaze = in_world + liveliness * _pursuit(draws, progress, knot_ms) - _head(draws, in_world, liveliness)
    if draws.chance(0.4):
        gaze += _glances(draws)
    gaze = 45 * np.tanh(gaze.real / 45) + 35j * np.tanh(gaze.imag / 35)  # as far as eyes turn
    gaze += REST_DEG + 4 * draws.points(1) + draws.size(0.02, 0.15) * draws.points(len(gaze))
    seen = ~draws.blinks(TIME_MS, rng.poisson(draws.size(1, 15)))
    return Samples(TIME_MS[seen], gaze[seen], MIN_GAP_MS)


def _fixation_ms(draws: Draws, reading: bool) -> np.ndarray:
    rng = draws.rng
    if reading:
        spare_ms = draws.size(100, 300) * rng.lognormal(0, rng.uniform(0.3, 0.6), FIXATIONS)
    else:
        spare_ms = draws.size(90, 1200) * rng.lognormal(0, rng.uniform(0.3, 1.1), FIXATIONS)
    dwells = rng.random(FIXATIONS) < draws.sometimes(0.3, draws.size(0.03, 0.2))
    return (MIN_FIXATION_MS + spare_ms) * np.where(dwells, 4, 1)


def _targets(draws: Draws, reading: bool) -> np.ndarray:
    """Where each saccade lands: a step away, on the last place but one, on a favourite place, or in text."""
    rng = draws.rng
    shares = np.append(rng.dirichlet([1.5, 0.4, 0.6]), 0)
    if reading:
        attention = 0.97 if draws.chance(0.5) else rng.uniform(0.6, 1)
        shares = np.append(shares[:READ] * (1 - attention), attention)
    flatness = rng.lognormal(-0.15, 0.22)

    def flattened(points: np.ndarray) -> np.ndarray:
        return points.real / flatness + 1j * points.imag * flatness

    # Saccades may tend to carry on or to turn back, and may favour the horizontal and the vertical.
    turns = rng.vonmises(rng.choice([0, np.pi]), draws.sometimes(0.5, draws.size(0.3, 3)), FIXATIONS)
    heading = turns.cumsum()
    heading -= draws.sometimes(0.4, rng.uniform(0, 0.25)) * np.sin(4 * heading)
    amplitude = draws.size(0.5, 14) * rng.lognormal(0, rng.uniform(0.3, 0.9), FIXATIONS)
    steps = flattened(amplitude * np.exp(1j * heading))
    kept = 1 - draws.size(0.03, 0.6) * np.minimum(1, amplitude / 5)  # large steps also lead back to centre

    places = np.append(0, flattened(draws.points(int(rng.integers(1, 6))) * draws.size(2, 14)))
    visits = rng.choice(places, FIXATIONS, p=rng.dirichlet(np.full(len(places), 1.5)))
    visits += draws.points(FIXATIONS) * draws.size(0.3, 2)

    misses, words = 0.15 * draws.points(FIXATIONS), iter(_words(draws))
    targets = [0j, 0j]
    for index, move in enumerate(rng.choice(len(shares), FIXATIONS, p=shares).tolist()):
        if move == WANDER:
            targets.append(targets[-1] * kept[index] + steps[index])
        elif move == GO_BACK:
            targets.append(targets[-2] + misses[index])
        elif move == VISIT:
            targets.append(visits[index])
        else:
            targets.append(next(words))
    return np.array(targets[2:])


def _words(draws: Draws) -> np.ndarray:
    """Landing points in a text: along its lines, with regressions and return sweeps."""
    rng = draws.rng
    word_deg, lines = draws.size(0.5, 5), rng.integers(4, 20)
    width_deg, spacing_deg = min(word_deg * draws.size(3, 14), 45), word_deg * draws.size(0.15, 0.7)
    steps = word_deg * rng.lognormal(0, 0.35, FIXATIONS)
    regression = rng.random(FIXATIONS) < draws.size(0.03, 0.3)
    line, along_deg = np.divmod(rng.uniform(0, width_deg) + np.cumsum(steps * ~regression), width_deg)
    yaw_deg = along_deg - 0.7 * steps * regression - width_deg / 2
    on_page = yaw_deg + 1j * (lines / 2 - line % lines) * spacing_deg
    tilt = np.exp(1j * draws.sometimes(0.5, rng.normal(0, 0.2)))
    return on_page * tilt + 0.06 * word_deg * draws.points(FIXATIONS)


def _glances(draws: Draws) -> np.ndarray:
    """Now and then the eyes jump aside. They jump back, or drift back as the head catches up."""
    rng = draws.rng
    count = rng.poisson(draws.size(3, 25))
    aside_deg = draws.size(3, 14) * (draws.points(1) + draws.size(0.2, 1.5) * draws.points(count))
    since_ms = TIME_MS - rng.uniform(0, TIME_MS[-1], (count, 1))
    stay_ms = draws.size(200, 1500) * rng.lognormal(0, 0.4, (count, 1))
    if draws.chance(0.5):
        still_there = 1 - ((since_ms - stay_ms) / GLANCE_SACCADE_MS).clip(0, 1)
    else:
        still_there = np.exp(-2 * since_ms.clip(min=0) / stay_ms)
    return aside_deg @ ((since_ms / GLANCE_SACCADE_MS).clip(0, 1) * still_there)


def _pursuit(draws: Draws, progress: np.ndarray, knot_ms: np.ndarray) -> np.ndarray:
    """How far the eyes have followed a moving thing, or a passing scene, since their fixation began."""
    speed_deg_s = draws.sometimes(0.4, draws.size(1, 15)) * _wander(draws, draws.size(100, 1000))
    speed_deg_s += draws.sometimes(0.15, draws.size(1, 8)) * draws.points(1)
    path = speed_deg_s.cumsum() / RATE_HZ
    fixation, phase = (progress // 2).astype(int), progress % 2
    follows = draws.rng.random(FIXATIONS) < draws.rng.uniform(0.3, 1)
    moved = path - np.interp(knot_ms[2 * fixation], TIME_MS, path)
    return moved * np.minimum(1, 2 - phase) * follows[fixation]


def _head(draws: Draws, gaze_deg: np.ndarray, liveliness: float) -> np.ndarray:
    """The head follows the eyes, sways, and may keep a rhythm, as in walking or stirring."""
    rng = draws.rng
    following = draws.sometimes(0.7, rng.uniform(0, 0.9)) * _smoothed(gaze_deg, draws.size(150, 1500), 100)
    sway = draws.size(0.1, 4) * _wander(draws, draws.size(150, 1200))
    phase = 2 * np.pi / RATE_HZ * np.cumsum(draws.size(0.7, 3.5) * (1 + 0.12 * _wander(draws, 800).real))
    sideways = draws.size(0.2, 1.5) * np.sin(phase * rng.choice([0.5, 1]) + rng.uniform(0, 2 * np.pi))
    rhythm = draws.sometimes(0.3, draws.size(0.2, 2)) * (sideways + 1j * np.sin(phase))
    return following + liveliness * (sway + rhythm)


def _wander(draws: Draws, time_constant_ms: float) -> np.ndarray:
    """Smooth noise of unit size."""
    settling = 2 * RATE_HZ
    path = _smoothed(draws.points(settling + len(TIME_MS)), time_constant_ms, time_constant_ms / 2)[settling:]
    return path / path.std()


def _smoothed(values: np.ndarray, *time_constants_ms: float) -> np.ndarray:
    for kept in np.exp(-1000 / RATE_HZ / np.array(time_constants_ms)):
        values = lfilter([1 - kept], [1, -kept], values)
    return values
