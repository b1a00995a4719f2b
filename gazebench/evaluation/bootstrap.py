"""Bootstrap intervals for token-weighted means, from loss sums and counts."""

from typing import NamedTuple

import numpy as np

REPLICATES = 4000
MIN_GROUPS = 5  # for a verdict
CELLS_AT_ONCE = 2**22


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class Losses(NamedTuple):
    """Shape (seeds, groups). A group is the split's unit, usually a person."""

    totals: np.ndarray
    counts: np.ndarray


def paired_interval(first: Losses, second: Losses | None = None, *, nested: bool = False) -> Interval:
    """The 95% interval of the mean over seeds of `first`, minus that of `second`.

    Each replicate draws seeds, and one set of groups for all seeds and both sides: the same people were
    scored under every seed, so seeds are no evidence about people. It draws one fewer than it has of
    each, which removes the bootstrap's bias towards narrow intervals in small samples.

    `nested` is the paper's scheme, whose intervals are too narrow: groups are drawn afresh for each seed.
    """
    rng = np.random.default_rng(0)
    seeds, groups = first.totals.shape

    def difference(seed: np.ndarray, weight: np.ndarray) -> np.ndarray:
        def mean(losses: Losses) -> np.ndarray:
            total, count = ((part[seed] * weight).sum(-1) for part in losses)
            return np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0).mean(-1)

        return mean(first) - (mean(second) if second else 0)

    seed_draws, group_draws = (n if nested else max(1, n - 1) for n in (seeds, groups))
    replicates = []
    for part in np.array_split(
        np.arange(REPLICATES), min(REPLICATES, REPLICATES * seeds * groups // CELLS_AT_ONCE + 1)
    ):
        shape = (len(part), seed_draws if nested else 1)
        weight = rng.multinomial(group_draws, np.full(groups, 1 / groups), size=shape)
        replicates.append(difference(rng.integers(seeds, size=(len(part), seed_draws)), weight))
    low, high = np.nanpercentile(np.concatenate(replicates), [2.5, 97.5])
    return Interval(float(difference(np.arange(seeds), np.ones(groups))), float(low), float(high))
