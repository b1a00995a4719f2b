"""Controlled changes to a recording, which tell a device's effect from the wearer's behaviour."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from gazebench.data.geometry import angles_to_ray, ray_to_angles
from gazebench.data.recording import SLACK_MS, UNLABELLED, Recording, make_recording


def resample(recording: Recording, rate_hz: float) -> Recording:
    """Interpolate linearly onto a regular clock. Ticks that fall in a gap are invalid.

    Labels come from the nearest valid sample, and frame numbers from the nearest sample.
    """
    trace = recording.trace()
    if not len(trace.row):
        return recording
    interval_ms = 1000 / rate_hz
    time_ms = np.arange(int((recording.time_ms[-1] + SLACK_MS) / interval_ms) + 1) * interval_ms
    # Only inside a segment is the segment number the same on both sides of a tick.
    before = np.searchsorted(trace.time_ms, time_ms + SLACK_MS, side="right") - 1
    after = np.searchsorted(trace.time_ms, time_ms - SLACK_MS)
    segment = np.append(trace.segment, np.nan)  # what both ends index
    valid = segment[before] == segment[after]

    carried: dict[str, Any] = {}
    if recording.label is not None:
        nearest_valid = trace.row[_nearest(trace.time_ms, time_ms)]
        carried["label"] = np.where(valid, recording.label[nearest_valid], UNLABELLED).astype(np.int8)
    if recording.frame is not None:
        carried["frame"] = recording.frame[_nearest(recording.time_ms, time_ms)]
    return replace(
        recording,
        time_ms=time_ms,
        yaw_deg=np.where(valid, np.interp(time_ms, trace.time_ms, trace.yaw_deg), np.nan),
        pitch_deg=np.where(valid, np.interp(time_ms, trace.time_ms, trace.pitch_deg), np.nan),
        valid=valid,
        interval_ms=interval_ms,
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
