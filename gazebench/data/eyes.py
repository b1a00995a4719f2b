"""One line of sight from two eyes."""

import numpy as np

from gazebench.data.geometry import unit_rays

MIN_SHARE = 0.1  # an eye that is seen less is badly tracked, and only fills in for the other


def combine_eyes(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Unit rays midway between the eyes', all of shape (3, n). A lost eye is NaN or a zero vector.

    The eyes converge, so falling back on one would be a jump that looks like a saccade. Instead the lost eye
    keeps its offset from the other, which changes evenly from where it was lost to where it is found again.
    """
    left, right = unit_rays(left), unit_rays(right)
    has_left, has_right = np.isfinite(left).all(axis=0), np.isfinite(right).all(axis=0)
    if not (has_left.any() and has_right.any()):
        return left if has_left.any() else right
    if len(both := np.flatnonzero(has_left & has_right)):
        offset = np.stack([np.interp(np.arange(len(has_left)), both, axis[both]) for axis in right - left])
    else:  # the eyes take turns, so compare neighbouring samples
        steps = np.hstack([right[:, 1:] - left[:, :-1], right[:, :-1] - left[:, 1:]])
        steps = steps[:, np.isfinite(steps).all(axis=0)]
        offset = np.median(steps, axis=1, keepdims=True) if steps.size else np.zeros((3, 1))
    right_share = has_right.sum() / (has_left.sum() + has_right.sum())
    weight = 0.5 if MIN_SHARE <= right_share <= 1 - MIN_SHARE else round(right_share)
    return unit_rays(np.where(has_left, left + weight * offset, right - (1 - weight) * offset))
