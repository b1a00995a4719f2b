"""What activity and identity share: windows are turned into vectors, and one probe is fitted in folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from gazebench.data.splits import TEST, VALIDATION
from gazebench.evaluation import baselines
from gazebench.evaluation.base import Evaluation, Outcomes
from gazebench.evaluation.classes import class_sums
from gazebench.evaluation.context import Context
from gazebench.evaluation.keys import fingerprint
from gazebench.evaluation.metric import Kind, Metric, Point
from gazebench.evaluation.ridge import fit_ridge
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.undefined import CONTINUOUS, NO_STATES, NO_TOKENS, Undefined
from gazebench.evaluation.windows import Windows
from gazebench.models.embedder import Embedder
from gazebench.store.bundle import Bundle

FOLDS, DRAWS = 4, 5
DEFAULT_WINDOW_S = 10
BASELINES = {
    "statistics_": ("Statistics", "The same probe on hand-made statistics of gaze steps."),
    "minirocket_": ("MiniRocket", "The same probe on 5,000 random convolutions, a strong general method."),
    "counts_": ("Token counts", "The same probe on how often each token occurs, with no model."),
    "untrained_": ("Untrained", "The same probe on the model before training."),
    "chance_": ("Chance", "A uniform guess."),
}
NO_MINIROCKET = Undefined("MiniRocket is not installed: add the `minirocket` extra")


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Representation(NamedTuple):
    key: list[Any]  # what its vectors depend on, beside the windows
    vectors: Callable[[Windows], Callable[[np.ndarray], np.ndarray]]  # from windows, then the training rows


@dataclass(frozen=True, eq=False)
class Task:
    windows: Windows
    units: np.ndarray  # of each window: what the folds keep together
    folds: list[Fold]

    @cached_property
    def classes(self) -> list[str]:
        return np.unique(self.windows.label).tolist()

    @cached_property
    def labels(self) -> np.ndarray:
        return np.searchsorted(self.classes, self.windows.label)

    @cached_property
    def tested(self) -> np.ndarray:
        return np.concatenate([fold.test for fold in self.folds])


def declare(prefix: str, title: str, meaning: str, kind: Kind, **more: Any) -> dict[str, Metric]:
    """A score of the model, and of each baseline, by the baseline's prefix. `prefix` holds a `{who}`."""
    own = Metric(prefix.replace("{who}", ""), title, meaning, kind=kind, better="higher", share=True)
    own = own._replace(**more)
    metrics = {"": own}
    for who, (name, means) in BASELINES.items():
        metrics[who] = own._replace(
            name=prefix.replace("{who}", who),
            title=name,
            meaning=means,
            kind="baseline",
            beside=own.name,
            point=own.point and Point(name, own.point.axis, own.point.x),
        )
    return metrics


class Recognition(Evaluation):
    accuracy: ClassVar[dict[str, Metric]]
    f1: ClassVar[dict[str, Metric]]
    few_labels: ClassVar[dict[int, dict[str, Metric]]] = {}  # by the windows that a class gets
    window_s: float | None = Field(None, ge=0.3, le=3600)  # None follows the dataset

    def window_ms(self, stream: Stream) -> float:
        own = (corpus.activity_window_s for corpus in stream.corpora)
        return 1000 * (self.window_s or next(filter(None, own), DEFAULT_WINDOW_S))

    def score(self, context: Context, stream: Stream, task: Task) -> Outcomes:
        """Every representation's accuracy on the same folds."""
        truth = np.eye(len(task.classes))[task.labels[task.tested]]
        recording = task.windows.recording[task.tested]
        guesses: dict[str, dict[int, np.ndarray] | Undefined] = {
            who: way if isinstance(way, Undefined) else self.guesses(context, task, way)
            for who, way in representations(context, stream).items()
        }
        guesses["chance_"] = dict.fromkeys([0, *self.few_labels], np.full(truth.shape, 1 / len(task.classes)))
        for who, by_size in guesses.items():
            for size, metrics in ({0: self.accuracy} | self.few_labels).items():
                accuracy, f1 = metrics[who], None if size else self.f1[who]
                if isinstance(by_size, Undefined):
                    yield from stream.undefined(filter(None, [accuracy, f1]), by_size)
                elif size > min(np.bincount(task.labels[fold.train]).max() for fold in task.folds):
                    yield stream.score(accuracy, Undefined(f"no class has {size} windows to train on"))
                else:
                    yield from class_sums(stream, accuracy, f1, recording, truth, by_size[size], task.classes)

    def guesses(self, context: Context, task: Task, way: Representation) -> dict[int, np.ndarray]:
        """By the labelled windows of a class, 0 for all: how often each tested window got each class."""
        sizes = [0, *self.few_labels]

        def fit() -> Bundle:
            vectors = way.vectors(task.windows)
            with threadpool_limits(1, "blas"):  # threads reorder sums, and only slow problems this small
                folds = [_fold_guesses(task, fold, vectors(fold.train), sizes) for fold in task.folds]
            return Bundle({"guesses": np.concatenate(folds, axis=1)}, {})

        inputs = [*windows_key(task.windows), task.units, *(rows for fold in task.folds for rows in fold)]
        return dict(zip(sizes, context.cached(fit, sizes, *inputs, *way.key).arrays["guesses"], strict=True))


def representations(context: Context, stream: Stream) -> dict[str, Representation | Undefined]:
    """The model's vectors and the baselines', by their prefix in metrics' names."""
    model, tokenizer = context.model(stream), stream.tokenizer

    def fixed(make: Callable[[Windows], np.ndarray], *key: Any) -> Representation:
        """Vectors that learn nothing from a fold's training rows."""

        def vectors(windows: Windows) -> Callable[[np.ndarray], np.ndarray]:
            made = make(windows)
            return lambda train: made

        return Representation(list(key), vectors)

    ways: dict[str, Representation | Undefined] = dict.fromkeys(["", "untrained_"], NO_STATES)
    if isinstance(model, Embedder):
        embedder, seed = model, context.seed
        ways[""] = fixed(lambda windows: embedder.pool(windows.gaze), "model", model)
        ways["untrained_"] = fixed(
            lambda windows: embedder.untrained(seed).pool(windows.gaze), "untrained", model, seed
        )
    ways["counts_"] = fixed(lambda windows: baselines.counts(tokenizer, windows.gaze), "counts", tokenizer)
    if tokenizer.continuous or not context.learner.reads_tokens:
        ways["counts_"] = CONTINUOUS if context.learner.reads_tokens else NO_TOKENS
    ways["statistics_"] = fixed(
        lambda windows: baselines.statistics(windows.gaze, windows.length_ms), "statistics"
    )
    ways["minirocket_"] = NO_MINIROCKET
    if baselines.has_minirocket():
        ways["minirocket_"] = Representation(
            ["minirocket"], lambda windows: baselines.minirocket(windows.gaze, windows.length_ms)
        )
    return ways


def windows_key(windows: Windows) -> list[Any]:
    recordings = fingerprint(list(windows.recordings))
    return [recordings, windows.length_ms, windows.recording, windows.start_ms, windows.label]


def taking_part(context: Context, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
    """For each recording: whether the probe may use it, and whether it may be tested.

    Nobody is tested with a model that learnt from them, and validation leaves the test people alone.
    """
    side = np.array(stream.split.side)
    usable = side != TEST if stream.scored == VALIDATION else np.ones(len(side), bool)
    if stream.role == "source" and context.training:
        return usable, side == stream.scored
    return usable, usable & ~np.array(stream.seen)


def make_folds(held: list[np.ndarray], labels: np.ndarray, tested: np.ndarray) -> list[Fold]:
    """From the windows that each fold holds out, of which it scores those that may be `tested`."""
    dealt = [Fold(np.flatnonzero(~own), np.flatnonzero(own & tested)) for own in held]
    # A window whose class the probe was never shown could only count against it.
    dealt = [Fold(train, test[np.isin(labels[test], labels[train])]) for train, test in dealt]
    return [fold for fold in dealt if len(fold.test) and len(np.unique(labels[fold.train])) > 1]


def _fold_guesses(task: Task, fold: Fold, vectors: np.ndarray, sizes: list[int]) -> np.ndarray:
    """Shape (sizes, tested windows, classes). With few labels it is the mean over several draws."""
    classes, test = len(task.classes), vectors[fold.test]
    guesses = np.zeros((len(sizes), len(test), classes))
    for own, size in zip(guesses, sizes, strict=True):
        draws = (
            [_draw(task.labels, fold.train, size, seed) for seed in range(DRAWS)] if size else [fold.train]
        )
        for rows in draws:
            probe = fit_ridge(vectors[rows], task.labels[rows], task.units[rows], classes)
            own += np.eye(classes)[probe.scores(test).argmax(axis=1)] / len(draws)
    return guesses


def _draw(labels: np.ndarray, train: np.ndarray, size: int, seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(train)
    return np.sort(
        np.concatenate([order[labels[order] == label][:size] for label in np.unique(labels[train])])
    )
