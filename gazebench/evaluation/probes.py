"""Linear probes: what can be read off a frozen model's states."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gazebench.data.recording import READING, UNLABELLED
from gazebench.evaluation.undefined import Measures, Undefined
from gazebench.events import Events
from gazebench.tokenizers import Tokens

WINDOW_EVENTS = 16
MOVING_DEG = 1.0
MAX_WINDOWS = 20_000
MOTION_PROBES = ("motion", "quadrant", "reversal")
SCORES = ("f1", "balanced_accuracy", "chance_f1", "chance_balanced_accuracy")


class ProbeWindows(NamedTuple):
    last: np.ndarray  # each window's last token, counted through all the recordings
    length: np.ndarray  # its tokens
    labels: dict[str, np.ndarray]  # UNLABELLED where a probe does not apply


def probe_labels(events: Events) -> dict[str, np.ndarray]:
    """Labels of the window that ends at each event. They do not depend on the tokenizer."""
    step = events.step_deg()
    before = np.roll(step, 1, axis=0)
    amplitude = np.hypot(*step.T)
    moving = amplitude > MOVING_DEG
    reading = events.recording.labels_at(READING, events.end_ms)
    return {
        "motion": np.where(np.isnan(amplitude), UNLABELLED, moving),
        "quadrant": np.where(moving, (step[:, 0] < 0) + 2 * (step[:, 1] < 0), UNLABELLED),
        "reversal": np.where(moving & ~np.isnan(before[:, 0]), np.sum(step * before, axis=1) < 0, UNLABELLED),
        "reading": np.where(reading == "", UNLABELLED, reading == READING),
    }


def probe_windows(recordings: Sequence[Tokens]) -> ProbeWindows:
    """Windows of 16 events in one sequence whose last event has a next one; a fixed sample of very many."""
    lasts, lengths, labels = [], [], []
    offset = 0
    for tokens in recordings:
        events = tokens.events
        label = probe_labels(events)
        end = np.arange(WINDOW_EVENTS - 1, len(events))
        end = end[
            (events.sequence[end] == events.sequence[end - WINDOW_EVENTS + 1]) & (label["motion"][end] >= 0)
        ]
        stop = np.searchsorted(tokens.event_index, end, side="right")
        length = stop - np.searchsorted(tokens.event_index, end - WINDOW_EVENTS + 1)
        kept = length > 0
        lasts.append(offset + stop[kept] - 1)
        lengths.append(length[kept])
        labels.append({name: values[end[kept]].astype(np.int8) for name, values in label.items()})
        offset += len(tokens)
    last = np.concatenate(lasts)
    # A random sample, since an even stride could hit only fixations or only saccades.
    rows = np.sort(np.random.default_rng(0).choice(len(last), min(len(last), MAX_WINDOWS), replace=False))
    return ProbeWindows(
        last[rows],
        np.concatenate(lengths)[rows],
        {name: np.concatenate([one[name] for one in labels])[rows] for name in labels[0]},
    )


def fit_probe(states: np.ndarray, labels: np.ndarray) -> Any:
    """A classifier, or `Undefined`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    known = labels != UNLABELLED
    if len(np.unique(labels[known])) < 2:
        return Undefined("the training windows hold fewer than two classes")
    probe = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=300))
    with warnings.catch_warnings(), threadpool_limits(1):  # threads only slow a problem this small
        warnings.simplefilter("ignore", ConvergenceWarning)
        return probe.fit(states[known], labels[known])


def score_probe(probe: Any, states: np.ndarray, labels: np.ndarray) -> Measures:
    """Means over the classes that the test windows hold. Chance is a uniform guess."""
    known = labels != UNLABELLED
    classes, counts = np.unique(labels[known], return_counts=True)
    if isinstance(probe, Undefined):
        return dict.fromkeys(SCORES, probe)
    if len(classes) < 2:
        return dict.fromkeys(SCORES, Undefined("the test windows hold fewer than two classes"))
    guessed = probe.predict(states[known]) == classes[:, None]
    hits = np.sum(guessed & (labels[known] == classes[:, None]), axis=1)
    share, guess = counts / counts.sum(), 1 / len(classes)
    scores = (
        2 * hits / (guessed.sum(axis=1) + counts),
        hits / counts,
        2 * share * guess / (share + guess),
        guess,
    )
    return {name: float(np.mean(score)) for name, score in zip(SCORES, scores, strict=True)}
