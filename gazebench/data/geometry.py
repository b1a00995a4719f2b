"""Rays and angles. A ray is (right, up, forward); yaw is its azimuth and pitch its elevation."""

import numpy as np


def ray_to_angles(right: np.ndarray, up: np.ndarray, forward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Yaw and pitch in degrees of rays of any length."""
    return np.degrees(np.arctan2(right, forward)), np.degrees(np.arctan2(up, np.hypot(right, forward)))


def angles_to_ray(yaw_deg: np.ndarray, pitch_deg: np.ndarray) -> np.ndarray:
    """Unit rays, shape (n, 3)."""
    yaw, pitch = np.radians(yaw_deg), np.radians(pitch_deg)
    level = np.cos(pitch)
    return np.stack([level * np.sin(yaw), np.sin(pitch), level * np.cos(yaw)], axis=-1)


def pixels_to_rays(
    x_px: np.ndarray, y_px: np.ndarray, size_px: tuple[float, float], fov_deg: float
) -> np.ndarray:
    """Rays of shape (3, n) through a pinhole camera with square pixels, y down and `fov_deg` across."""
    width, height = size_px
    focal_px = width / 2 / np.tan(np.radians(fov_deg) / 2)
    return np.stack([x_px - width / 2, height / 2 - y_px, np.full(len(x_px), focal_px)])


def pixels_to_angles(
    x_px: np.ndarray, y_px: np.ndarray, size_px: tuple[float, float], fov_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    return ray_to_angles(*pixels_to_rays(x_px, y_px, size_px, fov_deg))


def seen_from_head(rays: np.ndarray, head: np.ndarray) -> np.ndarray:
    """Rays of the world's frame, shape (3, n), in the frame of a head with unit quaternions (x, y, z, w)."""
    axis, w = -head[:3], head[3]
    twice = 2 * np.cross(axis, rays, axis=0)
    return rays + w * twice + np.cross(axis, twice, axis=0)


def great_circle_deg(
    yaw_a: np.ndarray, pitch_a: np.ndarray, yaw_b: np.ndarray, pitch_b: np.ndarray
) -> np.ndarray:
    """The angle between gaze directions, by the haversine formula, which is exact for tiny steps."""
    half = np.pi / 360
    across = np.cos(2 * half * pitch_a) * np.cos(2 * half * pitch_b) * np.sin(half * (yaw_b - yaw_a)) ** 2
    return np.arcsin(np.sqrt(np.clip(np.sin(half * (pitch_b - pitch_a)) ** 2 + across, 0, 1))) / half


def on_frame(x_px: np.ndarray, y_px: np.ndarray, size_px: tuple[float, float]) -> np.ndarray:
    """Which positions are inside the frame and not (0, 0), which trackers write for a lost sample."""
    return (x_px >= 0) & (x_px < size_px[0]) & (y_px >= 0) & (y_px < size_px[1]) & ((x_px != 0) | (y_px != 0))


def unit_rays(rays: np.ndarray) -> np.ndarray:
    """Rays of shape (3, n) at length 1. A zero vector, which marks a lost eye, becomes NaN."""
    with np.errstate(all="ignore"):
        return rays / np.sqrt((rays**2).sum(axis=0))
