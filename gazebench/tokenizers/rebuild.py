"""A gaze path from tokens.

Each token says roughly what a weighted sum of the events' positions is: a step, a position, or a distance
from the recent mean. The path is the one that fits them all best, trusting a narrow bin more than a wide one.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg, splu
from scipy.spatial import KDTree

from gazebench.errors import ConfigError
from gazebench.tokenizers.channel import Channel, Claim
from gazebench.tokenizers.features import (
    Feature,
    FromMean,
    Motion,
    NextEvent,
    Position,
    PreviousEvent,
    Rotation,
    Stride,
)

# What holds of any gaze: it stays about this far from a centre, and strays anew in about this time.
SPREAD_DEG, STRAY_MS = 10.0, 2000.0
FINEST_DEG = 1e-3


class Decoded(NamedTuple):
    """One row for each token."""

    values: np.ndarray
    feature_deg: np.ndarray
    channel: np.ndarray
    event_index: np.ndarray


def fit_path(
    channels: Sequence[Channel],
    tokens: Decoded,
    time_ms: np.ndarray,
    segment: np.ndarray,
    start_deg: ArrayLike,
) -> np.ndarray:
    """The position of each event, shape (events, 2), by weighted least squares."""
    count = len(time_ms)
    if not count:
        return np.empty((0, 2))
    claims = list(_claims(channels, tokens))
    has_position = any(type(claim.feature) is Position for claim, _ in claims)
    # Where there are positions, this only fills in for the tokens that say nothing.
    near = _usual_gaze(time_ms) * (1e-4 if has_position else 1)
    whole, target = aslinearoperator(near), np.zeros((count, 2))
    for claim, event_index in claims:
        sums, near_sums, defined = _as_sums(claim.feature, time_ms, segment)
        says = defined[event_index] & ~np.isnan(claim.values_deg[:, 0])
        trust, said_deg = np.zeros(count), np.zeros((count, 2))
        trust[event_index[says]] = claim.error_deg[says] ** -2
        said_deg[event_index[says]] = claim.values_deg[says]
        weight = sparse.diags_array(trust)
        whole += sums.T @ aslinearoperator(weight) @ sums
        near = near + near_sums.T @ weight @ near_sums
        target += sums.T @ (weight @ said_deg)
    # The part among nearby events is quick to solve. It is the answer, or with a recent mean a good guess.
    guess = LinearOperator((count, count), splu(near.tocsc()).solve, dtype=float)
    path = np.stack([cg(whole, axis, rtol=1e-9, M=guess)[0] for axis in target.T], axis=1)
    return path if has_position else path - path[0] + start_deg


def _claims(channels: Sequence[Channel], tokens: Decoded) -> Iterator[tuple[Claim, np.ndarray]]:
    """Each with the event of each of its rows."""
    error_deg, first_id = _errors_deg(channels, tokens), 0
    for number, channel in enumerate(channels):
        own = tokens.channel == number
        by_bins = Claim(channel.feature, tokens.feature_deg[own], error_deg[own])
        for claim in channel.claims(tokens.values[own] - first_id) or [by_bins]:
            yield claim, tokens.event_index[own]
        first_id += 0 if channel.continuous else channel.size


def _usual_gaze(time_ms: np.ndarray) -> Any:
    """A weak pull to the centre and to short steps, so that errors in the steps do not add up for ever."""
    same = sparse.eye_array(len(time_ms), format="csr")
    steps = same[1:] - same[:-1]
    strayed = np.minimum(np.diff(time_ms, prepend=time_ms[0] - 1) / STRAY_MS, 1)
    return (steps.T @ steps + sparse.diags_array(strayed)) / SPREAD_DEG**2


def _errors_deg(channels: Sequence[Channel], tokens: Decoded) -> np.ndarray:
    if channels[0].continuous:
        return np.full(len(tokens.values), FINEST_DEG)
    return np.maximum(np.concatenate(list(map(_bin_errors_deg, channels))), FINEST_DEG)[tokens.values]


def _bin_errors_deg(channel: Channel) -> np.ndarray:
    """For each id, about how far a value lies from its bin's centre along each axis."""
    centres = np.nan_to_num(channel.centres_deg())
    still = ~centres.any(axis=1) & channel.has_zero
    nearest_deg = KDTree(np.unique(centres[~still], axis=0)).query(centres, k=2)[0][:, 1]
    error_deg = np.minimum(nearest_deg / 3, SPREAD_DEG)
    if isinstance(channel.feature, Motion):
        error_deg[still] = channel.feature.zero_deg / 2
    return error_deg


def _as_sums(feature: Feature, time_ms: np.ndarray, segment: np.ndarray) -> tuple[Any, Any, np.ndarray]:
    """The feature as a linear map of positions, its part among nearby events, and where it is defined."""
    count = len(time_ms)
    here, same = np.arange(count), sparse.eye_array(count, format="csr")
    earlier, later = np.maximum(here - 1, 0), np.minimum(here + 1, count - 1)
    # Not subclasses, which may measure something else.
    if type(feature) is FromMean:
        first = feature.window_starts(time_ms, segment)
        sum_before = LinearOperator(
            (count, count),
            matvec=lambda values: np.cumsum(values) - values.ravel(),
            rmatvec=lambda values: np.cumsum(values[::-1])[::-1] - values.ravel(),
            dtype=float,
        )
        window = sparse.diags_array(1 / np.maximum(here - first, 1)) @ (same - same[first])
        return aslinearoperator(same) - aslinearoperator(window) @ sum_before, same, here > first
    if type(feature) is Position:
        sums, defined = same, np.ones(count, bool)
    elif type(feature) is PreviousEvent:
        sums, defined = same - same[earlier], segment[earlier] == segment
    elif type(feature) in (NextEvent, Rotation):
        sums, defined = same[later] - same, segment[later] == segment
    elif type(feature) is Stride:
        defined, after, weight = feature.targets(time_ms, segment, time_ms, segment)
        share = sparse.diags_array(weight)
        sums = share @ same[after] + (same - share) @ same[after - 1] - same
    else:
        raise ConfigError(f"No gaze path can be rebuilt from the feature {type(feature).__name__}.")
    return aslinearoperator(sums), sums, defined
