"""Vectors for windows that need no trained model: what a representation has to beat."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits
lazy from sktime.transformations.panel.rocket import MiniRocketMultivariate

from gazebench.data.recording import Recording
from gazebench.tokenizers import Tokenizer

RATE_HZ = 30
LAGS = (1, 3, 9, 27)
PERCENTILES = (10, 25, 50, 75, 90)
LARGE_STEP_DEG, DIRECTIONS = 1.5, 8
KERNELS, KERNEL_LENGTH = 5000, 9
MAX_COUNTED_IDS = 4096


def on_one_clock(windows: Sequence[Recording], length_ms: float) -> np.ndarray:
    """Yaw and pitch at 30 Hz with gaps bridged, shape (windows, 2, samples)."""
    times_ms = np.arange(max(KERNEL_LENGTH, round(length_ms / 1000 * RATE_HZ))) * 1000 / RATE_HZ
    paths = np.empty((len(windows), 2, len(times_ms)))
    for path, window in zip(paths, windows, strict=True):
        valid = window.valid
        path[0] = np.interp(times_ms, window.time_ms[valid], window.yaw_deg[valid])
        path[1] = np.interp(times_ms, window.time_ms[valid], window.pitch_deg[valid])
    return paths


def statistics(windows: Sequence[Recording], length_ms: float) -> np.ndarray:
    """Percentiles and directions of steps over four lags, with mean position, spread and valid share."""
    paths = on_one_clock(windows, length_ms)
    valid_share = [window.valid.sum() * window.interval_ms / length_ms for window in windows]
    columns = [paths.mean(axis=2), np.log(paths.std(axis=2) + 0.1), np.minimum(valid_share, 1)]
    for lag in (lag for lag in LAGS if lag < paths.shape[2]):
        right, up = (paths[..., lag:] - paths[..., :-lag]).swapaxes(0, 1)
        size = np.hypot(right, up)
        columns += [
            np.percentile(np.arcsinh(step / 0.2), PERCENTILES, axis=1).T for step in (right, up, size)
        ]
        sector = np.rint(np.arctan2(up, right) / (2 * np.pi) * DIRECTIONS) % DIRECTIONS
        columns += [np.mean((sector == way) & (size > LARGE_STEP_DEG), axis=1) for way in range(DIRECTIONS)]
    return np.column_stack(columns)


def counts(tokenizer: Tokenizer, windows: Sequence[Recording]) -> np.ndarray:
    """The root of each id's count. In a very large vocabulary, ids share columns."""
    columns = min(tokenizer.vocab_size, MAX_COUNTED_IDS)
    ids = (tokenizer.encode(window).ids % columns for window in windows)
    return np.sqrt([np.bincount(own, minlength=columns) for own in ids], dtype=np.float32)


def has_minirocket() -> bool:
    return all(map(find_spec, ["sktime", "numba"]))


def minirocket(windows: Sequence[Recording], length_ms: float) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the training rows, which its kernels' biases are drawn from, to all the vectors."""
    paths = on_one_clock(windows, length_ms)
    steps = np.diff(paths, axis=2, prepend=paths[..., :1])
    size = np.log(np.linalg.norm(steps, axis=1, keepdims=True) + 0.03)
    channels = np.concatenate([paths / 10, np.arcsinh(steps / 0.2), size], axis=1, dtype=np.float32)

    def vectors(train: np.ndarray) -> np.ndarray:
        transform = MiniRocketMultivariate(KERNELS, n_jobs=1, random_state=0)
        with threadpool_limits(1, "openmp"):  # on leaving it restores torch's count, which numba changes
            return np.asarray(transform.fit(channels[train]).transform(channels), np.float32)

    return vectors
