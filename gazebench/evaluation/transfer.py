"""Degradation, regret and the continuous baseline's errors."""

import numpy as np

from gazebench.evaluation.undefined import Measures, Undefined, Value


def relative_change(value: float, base: float) -> Value:
    """Degradation, order sensitivity and learning gap all have this form."""
    return (value - base) / base if base > 0 else Undefined("the in-domain value is zero")


def normalised_regret(source_bits: float, reference_bits: float, baseline_bits: float) -> Value:
    if baseline_bits <= reference_bits:
        return Undefined("the target's own model is no better than this baseline")
    return (source_bits - reference_bits) / (baseline_bits - reference_bits)


def regression(values: np.ndarray, errors: np.ndarray) -> Measures:
    """MSE and R squared over both axes; `values` and `errors` have shape (n, 2)."""
    mse, variance = float(np.mean(errors**2)), float(values.astype(float).var(axis=0).mean())
    return {"mse": mse, "r2": 1 - mse / variance if variance > 0 else Undefined("the values never change")}
