"""What a job has measured so far."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gazebench.errors import TrainingError
from gazebench.evaluation.undefined import Undefined, Value
from gazebench.pipeline.streams import Stream


@dataclass
class Findings:
    metrics: dict[str, float | None] = field(default_factory=dict)
    nulls: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)
    losses: list[dict[str, Any]] = field(default_factory=list)
    curves: dict[str, list[dict[str, float]]] = field(default_factory=dict)

    def add(self, prefix: str, measures: Mapping[str, Value]) -> None:
        for short_name, value in measures.items():
            name = f"{prefix}{short_name}"
            if isinstance(value, Undefined):
                self.metrics[name], self.nulls[name] = None, value.reason
            elif math.isfinite(value):
                self.metrics[name] = value if isinstance(value, int) else float(value)
            else:
                raise TrainingError(
                    f"{name} came out as {value}. If a model diverged, lower trainer.learning_rate."
                )

    def add_losses(self, measure: str, stream: Stream, recording: np.ndarray, values: np.ndarray) -> float:
        """Keep sums for each scored recording, for the bootstrap, and return the mean of `values`."""
        indices = stream.split.indices(stream.scored)
        totals, counts = (np.bincount(recording, weights, len(indices)) for weights in (values, None))
        self.losses += [
            {
                "measure": measure,
                "recording": stream.corpus.recordings[index].id,
                "group": stream.split.group[index],
                "total": float(total),
                "count": int(count),
            }
            for index, total, count in zip(indices, totals, counts, strict=True)
            if count
        ]
        return float(values.mean())
