"""When to validate and when to stop. It all follows from the curve, so a resumed training agrees."""

import math
from itertools import pairwise

from gazebench.errors import TrainingError
from gazebench.models.trainer_settings import TrainerSettings

CHECK_GROWTH = 0.25  # checks thin out, since losses change with the logarithm of the steps
MAX_STRETCH_STEPS = 500  # between validations, which is where a killed training can resume
MIN_STEPS, MIN_EPOCHS = 60, 3  # before which a flat loss may only mean that learning has not begun
DIVERGED_BITS = 5  # a model starts at the marginal distribution; this much worse, it has blown up
STILL_LEARNING_BITS = 0.01
UNSLOWED = 0.3  # a loss that still falls at this share of its mean pace has not levelled off

Curve = list[dict[str, float]]  # each validation's "step", "validation_bits" and, after step 0, "train_bits"


class Schedule:
    def __init__(self, settings: TrainerSettings, epoch_steps: int) -> None:
        self.settings = settings
        self.min_steps = max(MIN_STEPS, MIN_EPOCHS * epoch_steps)
        self.checks = [0]  # the steps at which patience is counted
        while (step := self.checks[-1]) < settings.max_steps:
            stretch = max(min(max(10, epoch_steps // 2), 50), round(CHECK_GROWTH * step))
            self.checks.append(min(step + stretch, settings.max_steps))

    def steps_to_validation(self, step: int) -> int:
        return min([MAX_STRETCH_STEPS, *(check - step for check in self.checks if check > step)])

    def should_stop(self, curve: Curve) -> bool:
        patience, step = self.settings.patience, curve[-1]["step"]
        if patience is None or step < self.min_steps or step not in self.checks:
            return False
        # Against the last check, not the best: a loss that is falling again is worth waiting for.
        gains = [before - after for before, after in pairwise(self._checked_bits(curve))]
        return len(gains) >= patience and max(gains[-patience:]) <= self.settings.min_gain_bits

    def undertrained(self, curve: Curve) -> bool:
        """Whether the loss was still falling at the end: by much, or, if slowly, without slowing down."""
        first, before, last = curve[0], curve[-2], curve[-1]
        gain = before["validation_bits"] - last["validation_bits"]
        always_fell = all(a["validation_bits"] > b["validation_bits"] for a, b in pairwise(curve))
        mean_pace = (first["validation_bits"] - last["validation_bits"]) / last["step"]
        unslowed = always_fell and gain / (last["step"] - before["step"]) > UNSLOWED * mean_pace
        return gain > STILL_LEARNING_BITS or unslowed

    def refuse_divergence(self, curve: Curve) -> None:
        first, last = curve[0], curve[-1]
        limit_bits = first["validation_bits"] + DIVERGED_BITS
        if not (math.isfinite(last["validation_bits"]) and last.get("train_bits", -math.inf) < limit_bits):
            raise TrainingError(
                f"The model diverged by step {last['step']}. "
                f"Lower trainer.learning_rate (now {self.settings.learning_rate})."
            )

    def _checked_bits(self, curve: Curve) -> list[float]:
        return [point["validation_bits"] for point in curve if point["step"] in self.checks]


def best_point(curve: Curve) -> dict[str, float]:
    return min(curve, key=lambda point: point["validation_bits"])
