"""Controlled changes to a recording, which tell a device's effect from the wearer's behaviour."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from gazebench.data.geometry import angles_to_ray, ray_to_angles
from gazebench.data.recording import SLACK_MS, UNLABELLED, Recording, Span, make_recording

SAME_RATE = 1.05  # rates within this factor of each other


def resample(recording: Recording, rate_hz: float) -> Recording:
    """The recording at another rate, in which no sample holds gaze from after its own time."""
    if needs_interpolation(recording, rate_hz):
        return _interpolate(recording, 1000 / rate_hz)
    if rate_hz * recording.interval_ms * SAME_RATE < 1000:
        return _thin(recording, 1000 / rate_hz)
    return recording


def needs_interpolation(recording: Recording, rate_hz: float) -> bool:
    """Whether `resample` makes samples up. Their steps then foretell one another, so forecasts are void."""
    return rate_hz * recording.interval_ms > 1000 * SAME_RATE


def _thin(recording: Recording, interval_ms: float) -> Recording:
    """Keep the sample nearest to each tick of a slower clock, with its own time.

    A value between two samples would hold part of the next step, at any rate.
    """
    tick = np.floor((recording.time_ms + recording.interval_ms / 2 + SLACK_MS) / interval_ms)
    rows = np.flatnonzero(np.diff(tick, prepend=-1))
    return replace(recording, interval_ms=interval_ms, **recording.columns(rows))


def _interpolate(recording: Recording, interval_ms: float) -> Recording:
    """Interpolate linearly onto a regular clock. Ticks that fall in a gap are invalid.

    The sample after a tick may take as long as a gap to come, so the gaze runs that late, with its labels.
    Those come from the nearest valid sample, and frame numbers from the nearest sample.
    """
    trace = recording.trace()
    if not len(trace.row):
        return recording
    late_ticks = int(np.ceil((recording.gap_ms - SLACK_MS) / interval_ms))
    ticks = np.arange(int((recording.time_ms[-1] + SLACK_MS) / interval_ms) + 1 + late_ticks)
    gaze_ms, late_ms = (ticks - late_ticks) * interval_ms, late_ticks * interval_ms
    # Only inside a segment is the segment number the same on both sides of a tick.
    before = np.searchsorted(trace.time_ms, gaze_ms + SLACK_MS, side="right") - 1
    after = np.searchsorted(trace.time_ms, gaze_ms - SLACK_MS)
    segment = np.append(trace.segment, np.nan)  # what both ends index
    valid = segment[before] == segment[after]

    carried: dict[str, Any] = {}
    if recording.label is not None:
        nearest_valid = trace.row[_nearest(trace.time_ms, gaze_ms)]
        carried["label"] = np.where(valid, recording.label[nearest_valid], UNLABELLED).astype(np.int8)
    if recording.frame is not None:
        carried["frame"] = recording.frame[_nearest(recording.time_ms, gaze_ms)]
    return replace(
        recording,
        time_ms=ticks * interval_ms,
        yaw_deg=np.where(valid, np.interp(gaze_ms, trace.time_ms, trace.yaw_deg), np.nan),
        pitch_deg=np.where(valid, np.interp(gaze_ms, trace.time_ms, trace.pitch_deg), np.nan),
        valid=valid,
        interval_ms=interval_ms,
        spans={
            name: tuple(Span(span.start_ms + late_ms, span.end_ms + late_ms, span.label) for span in spans)
            for name, spans in recording.spans.items()
        },
        **carried,
    )


def _nearest(known_ms: np.ndarray, wanted_ms: np.ndarray) -> np.ndarray:
    return np.searchsorted((known_ms[1:] + known_ms[:-1]) / 2, wanted_ms)


def add_noise(recording: Recording, noise_deg: float) -> Recording:
    """Add white Gaussian noise to each axis. A recording's id fixes its noise."""
    seed = int.from_bytes(hashlib.sha256(recording.id.encode()).digest())
    yaw, pitch = np.random.default_rng(seed).normal(0, noise_deg, (len(recording.time_ms), 2)).T
    return replace(
        recording, yaw_deg=recording.yaw_deg + yaw, pitch_deg=np.clip(recording.pitch_deg + pitch, -90, 90)
    )


def rotate(recording: Recording, roll_deg: float) -> Recording:
    """Roll the rays about the forward axis. A positive angle turns rightward gaze upward."""
    right, up, forward = angles_to_ray(recording.yaw_deg, recording.pitch_deg).T
    cos, sin = np.cos(np.radians(roll_deg)), np.sin(np.radians(roll_deg))
    rolled = make_recording(
        recording.time_ms, *ray_to_angles(cos * right - sin * up, sin * right + cos * up, forward)
    )
    return replace(recording, yaw_deg=rolled.yaw_deg, pitch_deg=rolled.pitch_deg)
