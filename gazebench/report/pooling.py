"""One seed's value from its folds, and the mean and deviation over seeds."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gazebench.evaluation.bootstrap import Losses
from gazebench.evaluation.scores import FUNCTIONS
from gazebench.evaluation.undefined import Undefined
from gazebench.report.jobs import Job, Sums

Value = float | str  # a number, or why there is none
NOT_MEASURED, NO_JOB = "not measured", "no job finished"
# The metrics that have per-recording sums, and their names in losses.parquet.
SUMMED = (
    {f"{domain}/bits": domain for domain in ("ind", "ood")}
    | {f"regret/{model}_bits": model for model in ("reference", "unigram", "markov")}
    | {f"forecast/{d}_{g}": f"{d}_{g}" for d in ("ind", "ood") for g in ("gain", "age_gain", "raw_gain")}
)


@dataclass(frozen=True)
class Stat:
    mean: float | None
    std: float | None = None  # None for a single value
    notes: tuple[str, ...] = ()  # why there is no mean, or what it leaves out


def summarise(values: Sequence[Value], population: bool, notes: Iterable[str] = ()) -> Stat:
    """`values` has one entry for each planned seed."""
    numbers = [value for value in values if not isinstance(value, str)]
    reasons = tuple(dict.fromkeys(value for value in values if isinstance(value, str)))
    if not numbers:
        return Stat(None, notes=reasons)
    partial = [f"from {len(numbers)} of {len(values)} values (otherwise {'; '.join(reasons)})"] * bool(
        reasons
    )
    std = float(np.std(numbers, ddof=0 if population else 1)) if len(numbers) > 1 else None
    return Stat(statistics.fmean(numbers), std, (*partial, *dict.fromkeys(notes)))


def recorded(job: Job, metric: str) -> Value:
    if job.result is None:
        return NO_JOB
    value = job.result.metrics.get(metric)
    return job.result.nulls.get(metric, NOT_MEASURED) if value is None else value


def over_folds(jobs: Sequence[Job], metric: str) -> tuple[Value, list[str]]:
    """A metric of one seed's jobs together, and notes on the folds that it leaves out."""
    finished = [job for job in jobs if job.result]
    if not finished:
        return NO_JOB, []
    notes = ["some folds did not finish"] * (len(finished) < len(jobs))
    values = [recorded(job, metric) for job in finished]
    numbers = [value for value in values if not isinstance(value, str)]
    if len(values) == 1 or not numbers:
        return values[0], notes
    if (derived := _derived(finished, metric)) is not None:
        return derived, notes
    notes += [f"some folds have no value ({value})" for value in values if isinstance(value, str)]
    return _mean(finished, SUMMED[metric]) if metric in SUMMED else statistics.fmean(numbers), notes


def _derived(jobs: Sequence[Job], metric: str) -> Value | None:
    """A function of mean losses is taken of the pooled losses: its mean over folds is another number."""
    domain, _, name = metric.partition("/")
    if domain in ("ind", "ood") and name in ("ppl", "nll"):
        return 2 ** _mean(jobs, domain) if name == "ppl" else _mean(jobs, domain) * math.log(2)
    if metric == "ood/degradation":
        loss = "ppl" if jobs[0].about["vocab_size"] else "mse"
        ind, ood = (float(over_folds(jobs, f"{side}/{loss}")[0]) for side in ("ind", "ood"))
        return _or_reason(FUNCTIONS["relative_change"](ood, ind))
    if metric == "regret/raw":
        return _mean(jobs, "ood") - _mean(jobs, "reference")
    if metric.startswith("regret/norm_"):
        source, reference, baseline = (_mean(jobs, m) for m in ("ood", "reference", name.split("_")[1]))
        return _or_reason(FUNCTIONS["share_of_lead"](source, reference, baseline))
    return None


def _or_reason(value: float | Undefined) -> Value:
    return value.reason if isinstance(value, Undefined) else value


def _mean(jobs: Sequence[Job], measure: str) -> float:
    total, count = np.sum(list(pooled_sums(jobs, measure).values()), axis=0)
    return float(total / count)


def pooled_sums(jobs: Sequence[Job], measure: str) -> Sums:
    """Folds wrap around, so a recording can be scored twice. It then weighs as much as it did once."""
    scored: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for job in jobs:
        for recording, sums in job.losses.get(measure, {}).items():
            scored.setdefault(recording, []).append(sums)
    return {
        recording: (sum(total for total, _ in sums) / len(sums), sum(count for _, count in sums) / len(sums))
        for recording, sums in scored.items()
    }


def as_losses(seeds: Sequence[Sums], by_recording: bool = False) -> Losses:
    """Arrays of seeds by test groups, or by recordings."""
    width = 2 if by_recording else 1
    units = sorted({key[:width] for sums in seeds for key in sums})
    column = {unit: index for index, unit in enumerate(units)}
    arrays = np.zeros((len(seeds), len(units), 2))
    for row, sums in enumerate(seeds):
        for key, pair in sums.items():
            arrays[row, column[key[:width]]] += pair
    return Losses(arrays[..., 0], arrays[..., 1])
