"""A measure that cannot be computed is null with a reason, never 0 or NaN."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Undefined:
    reason: str


Value = float | Undefined

CONTINUOUS = Undefined("the values are continuous, not tokens")
NO_STATES = Undefined("this kind of model has no states")
NO_TOKENS = Undefined("this model reads the samples, not tokens")
ONE_TOKEN = Undefined("a stream has a single token")
