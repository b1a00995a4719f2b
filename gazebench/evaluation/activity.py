"""How well a frozen representation tells what an unseen person is doing."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
lazy from sklearn.metrics import roc_auc_score

from gazebench.data.recording import ACTIVITY
from gazebench.data.splits import TRAIN, shuffled
from gazebench.errors import DataError
from gazebench.evaluation.base import Flag, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric, Point
from gazebench.evaluation.recognition import (
    FOLDS,
    Recognition,
    Representation,
    Task,
    declare,
    make_folds,
    representations,
    taking_part,
    windows_key,
)
from gazebench.evaluation.ridge import fit_ridge
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.undefined import Undefined
from gazebench.evaluation.windows import Windows, cut_windows
from gazebench.store.bundle import Bundle

MAX_CLASSES = 100
ACCURACY = declare(
    "activity/{domain}_{who}balanced_accuracy",
    "Balanced accuracy",
    "The share of each activity's windows, stretches of gaze a few seconds long, that a linear probe on the "
    "frozen model names rightly for people it has not seen, as a mean over the activities.",
    "answer",
)
F1 = declare("activity/{domain}_{who}macro_f1", "Macro-F1", "The mean over activities of F1.", "detail")
FEW_LABELS = {
    size: declare(
        f"activity/{{domain}}_{{who}}balanced_accuracy_{size}",
        f"With {size} labels",
        f"Balanced accuracy with at most {size} labelled windows of each activity, over five draws.",
        "detail",
        table="Few labels",
        point=Point("Model", "Labelled windows of each activity", size),
    )
    for size in (5, 20, 80)
}
ACROSS = declare(
    "activity/across_{who}auc",
    "AUC",
    "How well a probe that was fitted on the source finds the activities that the target shares with it.",
    "result",
    table="Across trackers",
    role="target",
)
CONFUSION = Metric(
    "activity/{domain}_confusion", "Confusion", "Windows by true and named activity.", kind="matrix"
)
WINDOWS = Metric(
    "activity/{domain}_windows", "Windows", "Those that the probe used.", kind="detail", digits=0
)
WINDOW_S = Metric("activity/{domain}_window_s", "Window", "Its length.", unit="s", kind="detail", digits=1)
PER_DATASET = (
    *ACCURACY.values(),
    *F1.values(),
    *(metric for metrics in FEW_LABELS.values() for metric in metrics.values()),
    WINDOWS,
    WINDOW_S,
)


class Activity(Recognition):
    metrics = (*PER_DATASET, CONFUSION, *ACROSS.values())
    accuracy, f1, few_labels = ACCURACY, F1, FEW_LABELS
    method = (
        "Activities were recognised from windows that do not overlap, lie inside one labelled span and are "
        "at least half valid, by a class-balanced ridge probe on the frozen model's pooled state. Its "
        "strength was chosen within the training people, and nobody was scored by a probe or model that "
        "was trained on them."
    )

    def check(self, context: Context) -> None:
        labelled = [stream for stream in context.streams if _is_labelled(stream)]
        if not labelled:
            raise DataError(f"eval=activity has nothing to score: {_unlabelled(context.streams[-1])}.")
        for stream in labelled:
            spans = (
                span for recording in stream.all_recordings for span in recording.spans.get(ACTIVITY, ())
            )
            if (classes := len({span.label for span in spans})) > MAX_CLASSES:
                raise DataError(
                    f"{stream.name} has {classes:,} activities, over the limit of {MAX_CLASSES}. Check "
                    "its activity_column or activity_pattern, or choose some with its `activities` setting."
                )

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams:
            windows = _labelled_windows(context, stream, self.window_ms(stream))
            task = _task(context, stream, windows)
            if isinstance(task, Undefined):
                yield from stream.undefined(PER_DATASET, task)
                if stream is context.streams[-1]:
                    yield Flag(f"{stream.role}_no_activity", f"No activity was scored: {task.reason}.")
                continue
            yield from _flags(stream, windows, task)
            yield from self.score(context, stream, task)
            yield stream.score(WINDOWS, len(task.windows))
            yield stream.score(WINDOW_S, windows.length_ms / 1000)
            if isinstance(own := representations(context, stream)[""], Representation):
                yield from _confusion(stream, task, self.guesses(context, task, own)[0].argmax(axis=1))
        if context.target:
            yield from _across_trackers(context, context.target, self.window_ms(context.target))


def _is_labelled(stream: Stream) -> bool:
    return any(ACTIVITY in recording.spans for recording in stream.all_recordings)


def _unlabelled(stream: Stream) -> str:
    group = "target" if stream.role == "target" else "dataset"
    return (
        f"{stream.name} has no activities; give them with {group}.activity_column, "
        f"{group}.activity_pattern or {group}.activity_spans"
    )


def _labelled_windows(context: Context, stream: Stream, length_ms: float) -> Windows:
    usable, recordings = taking_part(context, stream)[0], stream.all_recordings
    return cut_windows(
        recordings,
        length_ms,
        lambda index: recordings[index].spans.get(ACTIVITY, ()) if usable[index] else (),
    )


def _holders(stream: Stream, windows: Windows) -> Counter[str]:
    """How many people have windows of each activity."""
    pairs = set(zip(windows.label.tolist(), stream.people[windows.recording].tolist(), strict=True))
    return Counter(label for label, _ in pairs)


def _task(context: Context, stream: Stream, windows: Windows) -> Task | Undefined:
    if not _is_labelled(stream):
        return Undefined(_unlabelled(stream))
    if not len(windows):
        seconds = windows.length_ms / 1000
        return Undefined(
            f"no activity of {stream.name} has {seconds:g} s of gaze that is half valid; lower eval.window_s"
        )
    holders = _holders(stream, windows)
    if len(holders) < 2:
        return Undefined(f"{stream.name} has only one activity")
    windows = windows.only(np.isin(windows.label, [label for label, people in holders.items() if people > 1]))
    if len(set(windows.label)) < 2:
        return Undefined(
            f"{stream.name} has fewer than two activities that several people did; where one person holds an "
            "activity, it cannot be told from the person"
        )
    people, tested = stream.people[windows.recording], taking_part(context, stream)[1][windows.recording]
    if not tested.any():
        return Undefined(f"the model learnt from everyone in {stream.name} who has labelled windows")
    # In domain the model's own split decides who is tested, so split.fold=all tests everyone.
    folds = 1 if stream.role == "source" and context.training else FOLDS
    order = shuffled(np.unique(people[tested]).tolist(), context.split.seed)
    order.sort(key=lambda person: np.unique(windows.label[people == person]).tolist())  # alike ones go apart
    held = [np.isin(people, order[start::folds]) for start in range(folds)]
    task = Task(windows, people, make_folds(held, windows.label, tested))
    if not task.folds or len(set(task.labels[task.tested])) < 2:
        return Undefined(
            f"the tested people of {stream.name} share fewer than two activities with the others"
        )
    return task


def _flags(stream: Stream, windows: Windows, task: Task) -> Iterator[Flag]:
    labels = task.windows.label
    annotated = {
        span.label for recording in stream.all_recordings for span in recording.spans.get(ACTIVITY, ())
    }
    problems = {
        "short_activity": (
            annotated - set(windows.label),
            "Left out, as no whole window fits or is half valid",
        ),
        "lone_activity": (set(windows.label) - set(labels), "Left out, as it is held by one person"),
        "untested_activity": (
            set(labels) - set(labels[task.tested]),
            "Not in the mean, as it is missing from the tested people",
        ),
        "untrained_activity": (
            {label for fold in task.folds for label in set(labels) - set(labels[fold.train])},
            "Not scored in a fold, as it is missing from that fold's training people",
        ),
    }
    for name, (classes, problem) in problems.items():
        if classes:
            yield Flag(
                f"{stream.role}_{name}",
                f"{problem}: the activity {', '.join(sorted(classes))} of {stream.name}.",
            )
    if stream.split.unit == "recording":
        yield Flag(
            f"{stream.role}_split_by_recording",
            f"{stream.name} names no people, so a person may be in training and test, which flatters every "
            "score. Set its participant_pattern or participant_column.",
        )


def _confusion(stream: Stream, task: Task, guessed: np.ndarray) -> Outcomes:
    places = np.c_[task.windows.recording[task.tested], task.labels[task.tested], guessed]
    held = Counter(map(tuple, places[:, :2].tolist()))
    cells = Counter(map(tuple, places.tolist()))
    # Empty cells too, or a mean over folds would skip them.
    for (index, truth), windows in held.items():
        for guess, name in enumerate(task.classes):
            score = stream.sum(CONFUSION, index, cells[index, truth, guess], windows, task.classes[truth])
            yield score._replace(predicted=name)


def _common_name(label: str) -> str:
    """Datasets spell reading as they please: `Reading`, `read`, `Inspect/Read`."""
    return (
        "reading"
        if re.search(r"(?<![a-z])(?<!not.)(?<!non.)read(ing)?(?![a-z])", label.lower())
        else label.lower()
    )


def _across_trackers(context: Context, target: Stream, length_ms: float) -> Outcomes:
    """Each shared activity against the rest: fitted on the source's training people, scored on the target."""
    source = context.source
    known, new = (_labelled_windows(context, stream, length_ms) for stream in (source, target))
    new = new.only(taking_part(context, target)[1][new.recording])
    known = known.only(np.array(source.split.side)[known.recording] == TRAIN)
    names = [np.array([_common_name(label) for label in windows.label], str) for windows in (known, new)]
    shared = sorted(set(names[0]) & set(names[1])) if min(len(set(own)) for own in names) > 1 else []
    if not shared:
        return
    both = Windows(
        [*known.recordings, *new.recordings],
        length_ms,
        np.r_[known.recording, new.recording + len(known.recordings)],
        np.r_[known.start_ms, new.start_ms],
        np.concatenate(names),
    )
    same_events = source.tokenizer.interface == target.tokenizer.interface
    yield target.score(ACROSS["chance_"], 0.5)
    for who, way in representations(context, target).items():
        if not same_events and who in ("", "untrained_", "counts_"):
            way = Undefined("the two datasets have different event interfaces")
        if isinstance(way, Undefined):
            yield target.score(ACROSS[who], way)
        else:
            yield target.score(ACROSS[who], _auc(context, way, both, source.people[known.recording], shared))


def _auc(
    context: Context, way: Representation, both: Windows, people: np.ndarray, shared: list[str]
) -> float:
    """`people` are those of the first windows, which are the source's."""

    def fit() -> Bundle:
        train, aucs = len(people), []
        vectors = way.vectors(both)(np.arange(train))
        for name in shared:
            labels = (both.label == name).astype(int)
            probe = fit_ridge(vectors[:train], labels[:train], people, 2)
            aucs.append(roc_auc_score(labels[train:], probe.scores(vectors[train:])[:, 1]))
        return Bundle({}, {"auc": float(np.mean(aucs))})

    return context.cached(fit, *windows_key(both), people, shared, *way.key).facts["auc"]
