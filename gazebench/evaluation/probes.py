"""Linear probes: what can be read off a frozen model's states."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import StandardScaler
lazy from threadpoolctl import threadpool_limits

from gazebench.data.recording import READING, UNLABELLED
from gazebench.data.splits import TRAIN
from gazebench.evaluation.base import Evaluation, Flag, Outcomes
from gazebench.evaluation.classes import class_sums
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.stream import NO_TARGET_TRAINING, Stream
from gazebench.evaluation.undefined import NO_STATES, NO_TOKENS, Undefined
from gazebench.events import Events, Tick
from gazebench.models.embedder import TokenEmbedder
from gazebench.tokenizers import Tokens

WINDOW_EVENTS = 16
MOVING_DEG = 1.0
MAX_WINDOWS = 20_000
QUESTIONS = {
    "motion": "whether gaze next moves by over a degree",
    "quadrant": "which way gaze next moves",
    "reversal": "whether gaze next turns back",
    READING: "whether the person is reading",
}
SCORES = {"f1": "Macro-F1", "balanced_accuracy": "Balanced accuracy"}
CONTROLS = {"untrained_": "The same probe on the model before training.", "chance_": "A uniform guess."}


def _metric(probe: str, score: str, control: str = "") -> Metric:
    name, title = f"probe/{probe}_{{domain}}_{score}", f"{probe.capitalize()} {SCORES[score].lower()}"
    meaning = f"How well a linear probe on the frozen model's states tells {QUESTIONS[probe]}."
    metric = Metric(name, title.replace("f1", "F1"), meaning, better="higher", share=True)
    if not control:
        return metric if score == "f1" else metric._replace(kind="detail")
    return metric._replace(
        name=f"probe/{probe}_{{domain}}_{control}{score}",
        title=control.rstrip("_").capitalize(),
        meaning=CONTROLS[control],
        kind="baseline",
        beside=name,
    )


class ProbeWindows(NamedTuple):
    last: np.ndarray  # each window's last token, counted through all the recordings
    length: np.ndarray  # its tokens
    labels: dict[str, np.ndarray]  # UNLABELLED where a probe does not apply


class Probes(Evaluation):
    metrics = tuple(
        _metric(probe, score, control)
        for probe in QUESTIONS
        for score in SCORES
        for control in ("", *CONTROLS)
    )
    method = (
        f"Probes were class-balanced logistic regressions on the frozen model's mean state over "
        f"{WINDOW_EVENTS} events, fitted on training people."
    )

    def run(self, context: Context) -> Outcomes:
        model = context.models["source"]
        if not isinstance(model, TokenEmbedder):
            for stream in context.streams:
                yield from stream.undefined(
                    self.metrics, NO_STATES if context.learner.reads_tokens else NO_TOKENS
                )
            return
        for control, frozen in (("", model), ("untrained_", model.untrained(context.seed))):
            states, labels, _ = _states(frozen, context.source, TRAIN)
            probes = {name: fit_probe(states, labels[name]) for name in QUESTIONS}
            for stream in context.streams:
                probes[READING] = _reading_probe(frozen, stream, probes[READING])
                yield from _scores(frozen, stream, probes, control)
        for stream in context.streams:
            if isinstance(stream.tokenizer.interface, Tick):
                text = (
                    f"Probe labels on {stream.name} follow ticks, so they do not compare with I-VT events'."
                )
                yield Flag(f"{stream.role}_probe_labels", text)


def _reading_probe(model: TokenEmbedder, stream: Stream, of_source: Any) -> Any:
    """Reading is told from not reading within a dataset, so each gets a probe of its own."""
    if all(READING not in recording.spans for recording in stream.all_recordings):
        return Undefined(f"{stream.name} has no reading labels")
    if stream.role == "source":
        return of_source
    if not stream.trainable:
        return NO_TARGET_TRAINING
    states, labels, _ = _states(model, stream, TRAIN)
    return fit_probe(states, labels[READING])


def _states(
    model: TokenEmbedder, stream: Stream, side: str
) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """Each window's mean state, its labels, and its place in `stream.all_recordings`."""
    windows, sequences = probe_windows(stream.tokens(side)), stream.sequences(side)
    recording = np.take(stream.indices(side), sequences.token_recording()[windows.last])
    return model.mean_states(sequences, windows.last, windows.length), windows.labels, recording


def _scores(model: TokenEmbedder, stream: Stream, probes: dict[str, Any], control: str) -> Outcomes:
    states, labels, recording = _states(model, stream, stream.scored)
    for name, probe in probes.items():
        known = labels[name] != UNLABELLED
        truth = labels[name][known]
        classes = np.unique(truth)
        if len(classes) < 2 and not isinstance(probe, Undefined):
            probe = Undefined("the test windows hold fewer than two classes")
        for who in [control] if control else ["", "chance_"]:
            metrics = {score: _metric(name, score, who) for score in SCORES}
            if isinstance(probe, Undefined):
                yield from stream.undefined(metrics.values(), probe)
                continue
            if who == "chance_":
                guesses = np.full((len(truth), len(classes)), 1 / len(classes))
            else:
                guesses = probe.predict(states[known])[:, None] == classes
            names = list(map(str, classes))
            yield from class_sums(
                stream,
                metrics["balanced_accuracy"],
                metrics["f1"],
                recording[known],
                truth[:, None] == classes,
                guesses,
                names,
            )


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
    known = labels != UNLABELLED
    if len(np.unique(labels[known])) < 2:
        return Undefined("the training windows hold fewer than two classes")
    probe = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=300))
    with warnings.catch_warnings(), threadpool_limits(1):  # threads only slow a problem this small
        warnings.simplefilter("ignore", ConvergenceWarning)
        return probe.fit(states[known], labels[known])
