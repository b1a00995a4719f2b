"""The tracker's own samples, out of a log that was written faster than the tracker runs.

A game engine logs each frame, and so repeats a sample until the next arrives. Speed then swings between none
and too much, which splits saccades or hides them. A repeat is exact, or only near where the logger has turned
the sample by a newer pose of the head.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gazebench.data.recording import GAP_INTERVALS, MIN_GAP_MS, Recording
from gazebench.errors import ConfigError

MAX_INTERVAL_MS = 150.0  # gaze that rests for longer is a fixation, not a slow tracker
MIN_REPEATED = 0.03  # of the rows, while the eye moves
MIN_STEPS = 20  # of each kind, to judge by
EXCERPT_STEPS = 4096  # how many are searched for the tracker's rhythm
MAX_LIKENESS = 0.3  # the correlation between the sizes of successive steps, where there are near repeats
MIN_PEAK = 20.0  # times the spectrum's mean; white noise stays below about 12
# The step and speed into near repeats, as shares of those into new samples
MAX_NEAR_STEP, MAX_NEAR_STEP_AT_GIVEN_RATE, MAX_NEAR_SPEED = 0.5, 0.7, 0.8
MAX_FIXATION_STEP_DEG = 2.5
PHASE_WINDOW_MS = 4000.0  # the tracker's clock may drift against the logger's over longer times


def without_repeats(recording: Recording, tracker_hz: float | None = None) -> Recording:
    """`recording` with one row for each sample of the tracker, or itself if it has no more than that.

    The tracker's rate is found from the gaze. With `tracker_hz`, fainter repeats at that rate are found too.
    """
    if tracker_hz is not None and not tracker_hz > 0:
        raise ConfigError(f"tracker_hz must be above 0, not {tracker_hz}.")
    time_ms = recording.time_ms
    # The step into each row. Only its size against other steps matters, so the sphere is taken as flat.
    yaw, pitch = (np.diff(angle, prepend=np.nan) for angle in (recording.yaw_deg, recording.pitch_deg))
    step_deg = np.sqrt(yaw * yaw + pitch * pitch)
    if np.isfinite(step_deg).sum() < 2 * MIN_STEPS:
        return recording
    given_ms = 1000 / tracker_hz if tracker_hz else None
    if len(held_ms := _exact_holds_ms(time_ms, step_deg)):
        interval_ms = given_ms or float(held_ms.mean())
        rest_ms = max(1.5 * interval_ms, 1.05 * np.percentile(held_ms, 98))
        rows = _changed_rows(recording, step_deg, interval_ms, rest_ms)
    elif near_ms := _near_interval_ms(time_ms, step_deg, given_ms):
        interval_ms = near_ms
        rows = _row_of_each_tick(recording, step_deg, interval_ms)
    else:
        return recording
    if len(rows) > (1 - MIN_REPEATED) * len(time_ms):
        return recording
    kept = recording.columns(rows)
    kept["time_ms"], kept["interval_ms"] = _tracker_clock(time_ms, rows, interval_ms)
    return replace(recording, **kept).with_remark(
        "were logged faster than the tracker runs, so only its own samples are used; drop_repeats=false "
        "keeps every row"
    )


def _exact_holds_ms(time_ms: np.ndarray, step_deg: np.ndarray) -> np.ndarray:
    """How long each sample is held while the eye moves. Empty unless rows then repeat exactly.

    A still eye repeats too, on a tracker that rounds or filters, but not between two large steps.
    """
    if np.count_nonzero(step_deg == 0) < MIN_REPEATED * np.count_nonzero(step_deg > 0):
        return np.empty(0)
    if len(changes := np.flatnonzero(step_deg > 0)) < MIN_STEPS:
        return np.empty(0)
    resolution_deg = np.percentile(step_deg[changes], 1)
    large = step_deg[changes] > 4 * resolution_deg
    lost_before = np.cumsum(np.isnan(step_deg))[changes]
    held_ms, held_rows = np.diff(time_ms[changes]), np.diff(changes)
    moving = large[:-1] & large[1:] & (np.diff(lost_before) == 0) & (held_ms <= MAX_INTERVAL_MS)
    if moving.sum() < MIN_STEPS:
        return np.empty(0)
    moving &= held_ms < max(MIN_GAP_MS, GAP_INTERVALS * np.median(held_ms[moving]))
    repeated = held_rows[moving] > 1
    # An eye does pause between large steps, but far less often than between small ones.
    least = max(MIN_REPEATED, 0.8 * np.mean(held_rows > 1))
    if repeated.sum() < MIN_STEPS or repeated.mean() < least:
        return np.empty(0)
    return held_ms[moving]


def _changed_rows(
    recording: Recording, step_deg: np.ndarray, interval_ms: float, rest_ms: float
) -> np.ndarray:
    """The rows that differ from the last, and one for each interval of a rest or loss past `rest_ms`."""
    time_ms = recording.time_ms
    changed = (step_deg > 0) | np.diff(recording.valid, prepend=~recording.valid[0])
    run = np.cumsum(changed) - 1
    start_ms = time_ms[changed]
    length_ms = np.diff(start_ms, append=time_ms[-1] + interval_ms)[run]
    age_ms = time_ms - start_ms[run]
    tick = np.floor((age_ms + recording.interval_ms / 2) / interval_ms)
    resting = (length_ms > rest_ms) & (length_ms - age_ms > interval_ms / 2)
    return np.flatnonzero(changed | (resting & (np.diff(tick, prepend=0) > 0)))


def _near_interval_ms(time_ms: np.ndarray, step_deg: np.ndarray, given_ms: float | None) -> float | None:
    """The interval of a clock at whose ticks the steps are much larger than between them, if there is one."""
    measured = np.flatnonzero(np.isfinite(step_deg))
    first = max(0, (len(measured) - EXCERPT_STEPS) // 2)
    rows = measured[first : first + EXCERPT_STEPS]
    frame_ms = time_ms[rows] - time_ms[rows - 1]
    contrast = _contrast(step_deg[rows])
    # An eye's large steps follow each other and a faster log's do not, which spares most logs the search.
    if not given_ms and contrast[1:] @ contrast[:-1] >= MAX_LIKENESS * (contrast @ contrast):
        return None
    usual_ms = float(np.median(frame_ms))
    # Long gaps are closed, so that the spectrum stays small.
    end_ms = np.cumsum(np.minimum(np.diff(time_ms[rows], prepend=time_ms[rows[0]]), 100 * usual_ms))
    middle_ms = end_ms - frame_ms / 2

    # The frames alias the tracker's rate, and it has harmonics, so each peak is tried as the clock.
    best_fit, best_ms, best_new = 0.0, None, np.zeros(len(rows), bool)
    intervals_ms = [given_ms] if given_ms else _peak_intervals_ms(end_ms, contrast, usual_ms)
    for interval_ms, ticks in _clocks(middle_ms, contrast, intervals_ms):
        new = np.abs(ticks - np.round(ticks)) * interval_ms <= frame_ms / 2
        enough = min(new.sum(), (~new).sum()) >= MIN_STEPS
        if enough and (fit := (new - new.mean()) @ contrast / new.std()) > best_fit:
            best_fit, best_ms, best_new = fit, interval_ms, new
    if best_ms is None:
        return None
    # Saccades at a steady pace are no clock: nearly every tick must bring a larger step, yet few a saccade.
    steps, limit = step_deg[rows], MAX_NEAR_STEP_AT_GIVEN_RATE if given_ms else MAX_NEAR_STEP
    at_ticks_deg = _lower_quartile(steps[best_new])
    smaller = (
        _lower_quartile(steps[~best_new]) < limit * at_ticks_deg and at_ticks_deg < MAX_FIXATION_STEP_DEG
    )
    speed = steps / frame_ms  # uneven frames alone make uneven steps
    slower = speed[~best_new].mean() < MAX_NEAR_SPEED * speed[best_new].mean()
    return best_ms if smaller and slower else None


def _contrast(step_deg: np.ndarray) -> np.ndarray:
    """How much larger each step is than those around it, on a log scale."""
    size = np.log(step_deg + 1e-4)
    return size - _moving_mean(size)


def _peak_intervals_ms(time_ms: np.ndarray, contrast: np.ndarray, frame_ms: float) -> list[float]:
    """The intervals longer than a frame at which `contrast` has a clear rhythm."""
    cell_ms = frame_ms / 4
    grid = np.bincount(np.round(time_ms / cell_ms).astype(int), contrast)
    cells = 2 ** len(grid).bit_length()
    per_ms = np.arange(int((1 - MIN_REPEATED) * cells / 4) + 1) / (cells * cell_ms)  # up to the frame rate
    power = np.abs(np.fft.rfft(grid, cells)[: len(per_ms)]) ** 2 / (contrast @ contrast)
    power[per_ms < 1 / MAX_INTERVAL_MS] = 0
    intervals_ms: list[float] = []
    least = max(MIN_PEAK, power.max() / 4)
    while power.max() > least and len(intervals_ms) < 32:
        peak = per_ms[power.argmax()]
        intervals_ms.append(1 / peak)
        power[np.abs(per_ms - peak) < 1 / PHASE_WINDOW_MS] = 0
    return intervals_ms


def _clocks(
    middle_ms: np.ndarray, contrast: np.ndarray, intervals_ms: list[float]
) -> Iterator[tuple[float, np.ndarray]]:
    """Each interval, and that clock at the middle of each step: a whole number when a new sample arrives."""
    if not intervals_ms:
        return
    first, stop = (np.searchsorted(middle_ms, middle_ms + side * PHASE_WINDOW_MS / 2) for side in (-1, 1))
    for interval_ms in intervals_ms:
        turns = middle_ms / interval_ms
        angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)  # its sine is many times faster
        total = np.append(0, np.cumsum(contrast * (np.cos(angle) - 1j * np.sin(angle))))
        phase = np.angle(total[stop] - total[first]) / (2 * np.pi)
        yield interval_ms, turns + phase - np.cumsum(np.round(np.diff(phase, prepend=0)))


def _row_of_each_tick(recording: Recording, step_deg: np.ndarray, interval_ms: float) -> np.ndarray:
    """Of the rows around each tick, the one with the largest step, which is the first to hold its sample."""
    time_ms, measured = recording.time_ms, np.isfinite(step_deg)
    contrast = np.zeros(len(time_ms))
    contrast[measured] = _contrast(step_deg[measured])
    middle_ms = time_ms - np.diff(time_ms, prepend=0) / 2
    _, ticks = next(_clocks(middle_ms, contrast, [interval_ms]))
    tick = np.maximum.accumulate(np.round(ticks))
    preference = np.where(measured, step_deg, np.where(recording.valid, np.inf, -1))
    preference[0] = np.inf  # time counts from this row
    starts = np.diff(tick, prepend=-np.inf) > 0
    window = np.cumsum(starts) - 1
    best = np.flatnonzero(preference == np.maximum.reduceat(preference, np.flatnonzero(starts))[window])
    return best[np.diff(window[best], prepend=-1) > 0]


def _tracker_clock(time_ms: np.ndarray, rows: np.ndarray, interval_ms: float) -> tuple[np.ndarray, float]:
    """The times of `rows` and their interval. Each waited up to a frame to be logged, which is evened out."""
    kept_ms = time_ms[rows]
    apart_ms = np.diff(kept_ms)
    regular = apart_ms < 2 * interval_ms
    if regular.any():
        interval_ms = float(apart_ms[regular].mean())
    late_ms = np.append(0, np.cumsum(np.where(regular, apart_ms - interval_ms, 0)))
    room_ms = 0.49 * np.diff(time_ms, prepend=0, append=time_ms[-1])  # keeps the rows in order
    shift_ms = np.clip(_moving_mean(late_ms) - late_ms, -room_ms[rows], room_ms[rows + 1])
    shift_ms[0] = 0
    return kept_ms + shift_ms, interval_ms


def _moving_mean(values: np.ndarray, side: int = 12) -> np.ndarray:
    """Past its ends, `values` is taken to stay as it is there."""
    total = np.cumsum(np.concatenate([np.full(side + 1, values[0]), values, np.full(side, values[-1])]))
    return (total[2 * side + 1 :] - total[: len(values)]) / (2 * side + 1)


def _lower_quartile(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 4)[len(values) // 4])
