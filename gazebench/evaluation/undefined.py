"""A measure that cannot be computed is null with a reason, never 0 or NaN."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Undefined:
    reason: str


Value = float | Undefined
Measures = dict[str, Value]
